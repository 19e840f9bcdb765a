#!/bin/sh
# Build the default image, then run the demo in it as a user who owns nothing there and has no home folder.
#
# Usage: docker/build.sh docker|buildah [options for the build, such as --build-arg BASE=...]
# IMAGE names the image (default: adwf).
set -eu

builder=${1:-}
image=${IMAGE:-adwf}
user=54321:54321
case $builder in
    docker | buildah) shift ;;
    *) echo "Usage: $0 docker|buildah [build options]" >&2 && exit 2 ;;
esac

cd "$(dirname "$0")/.."
"$builder" build --file docker/Dockerfile --target default --tag "$image" "$@" .

check=$(cat docker/check.sh)
if [ "$builder" = docker ]; then
    docker run --rm --read-only --tmpfs /tmp --network none --user "$user" --env HOME=/nonexistent \
        --entrypoint sh "$image" -c "$check"
else
    container=$(buildah from --pull-never "$image")
    trap 'buildah rm "$container" >/dev/null' EXIT
    buildah run --user "$user" --env HOME=/nonexistent "$container" -- sh -c "$check"
fi
echo "The image $image is built and has passed its check."
