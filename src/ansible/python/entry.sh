# Runs `python -c "$@"` with the interpreter that has Ansible.
program=$(command -v ansible-playbook) || { echo "the image has no ansible-playbook on its PATH" >&2; exit 1; }
read -r line <"$program"
case $line in
  '#!'*python*) python=${line#??} ;;
  *) python=$(ANSIBLE_LOCAL_TEMP=/tmp "$program" --version | sed -n 's/.*python version.*] (\(.*\))/\1/p') ;;
esac
exec ${python:?ansible-playbook --version names no Python} -c "$@"
