# ssh runs this as its KnownHostsCommand, before it signs in, and gives up if it fails. It vouches for no key.
offers=$1 expected=$2 order=$3 reason=$4 host=$5 fingerprint=$6 type=$7 key=$8
shift 8

case $reason in
ORDER)
  # A host has keys of several types. This has it show the one that it showed before.
  [ -z "$order" ] || printf '%s %s\n' "$host" "$order"
  ;;
HOSTNAME)
  printf '%s %s %s\n' "$fingerprint" "$type" "$key" >>"$offers"
  [ -z "$expected" ] || grep -qFx -- "$fingerprint" "$expected" || exit 1
  ;;
esac

# The user's own command, if there is one.
exec "$@"
