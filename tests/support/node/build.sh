#!/bin/sh
# Builds the Containerfile in the folder $4 around the binary $5, and writes what buildah knows of the image to $6.
# $1 has buildah, $2 is the root of the base image, and $3 is the store, where buildah finds the layers that it can reuse.
set -eu
tools=$1 base=$2 store=$3 source=$4 binary=$5 note=$6
mount -t tmpfs scratch /mnt
cd /mnt
export TMPDIR=/mnt
# Whatever its store, buildah keeps a cache here.
mount --mkdir -t tmpfs cache /var/lib/containers

# Not LD_LIBRARY_PATH, since buildah starts itself again with an empty environment.
for added in "$tools"/usr/lib/*-linux-gnu; do
  [ ! -d "$added" ] || mount -t overlay -o "ro,lowerdir=${added#"$tools"}:$added" libraries "${added#"$tools"}"
done
buildah() { "$tools/usr/bin/buildah" --root "$store" --runroot /mnt/run --storage-driver overlay "$@"; }
# The only images are those that are made here.
echo '{"default": [{"type": "insecureAcceptAnything"}]}' >policy.json
policy=--signature-policy=policy.json

if ! buildah inspect --type image base >/dev/null 2>&1; then
  container=$(buildah from "$policy" scratch)
  buildah add "$container" "$base" /
  buildah commit "$policy" --rm "$container" base
fi

# pip reaches its index as it does on this machine. Neither file stays in the image.
printf '[global]\ncert = /run/authorities.crt\n%s\n' "${PIP_INDEX_URL:+index-url = $PIP_INDEX_URL}" >pip.conf
mkdir binary
cp "$binary" binary/finale
# The limits are this process's own, since buildah's defaults take CAP_SYS_RESOURCE.
buildah build "$policy" --layers --isolation chroot --pull-never \
  --ulimit "nofile=$(prlimit --nofile --noheadings --output HARD --raw)" \
  --ulimit "nproc=$(prlimit --nproc --noheadings --output HARD --raw | sed s/unlimited/-1/)" \
  --volume /mnt/pip.conf:/etc/pip.conf:ro --volume /etc/ssl/certs/ca-certificates.crt:/run/authorities.crt:ro \
  --build-arg BASE=localhost/base --build-context binary=/mnt/binary \
  --file "$source/Containerfile" --tag "$(basename "$note" .json)" "$source" >&2
buildah inspect --type image "$(basename "$note" .json)" >note
mv note "$note"

# Each build of the binary adds a layer. No test still runs one that was last asked for two hours ago.
find "$store" -maxdepth 1 -name 'finale-*.json' -mmin +120 | while read -r old; do
  rm "$old"
  buildah rmi "$(basename "$old" .json)"
done
