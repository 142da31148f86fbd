#!/usr/bin/env bash
# Runs the Maven that .mvn/wrapper/maven-wrapper.properties pins, on JDK 25, fetching it on first use.
# MVNW_REPOURL names a mirror to fetch it from.
set -euo pipefail
root=$(CDPATH='' cd -- "$(dirname -- "$0")" && pwd)
# shellcheck source=scripts/lib/tools.sh
source "$root/scripts/lib/tools.sh"

property() { sed -n "s/^$1=//p" "$root/.mvn/wrapper/maven-wrapper.properties"; }

url=$(property distributionUrl)
[[ -z ${MVNW_REPOURL:-} ]] || url=$MVNW_REPOURL/org/apache/maven/${url#*/org/apache/maven/}
maven=$weir_cache/$(basename "$url" -bin.tar.gz)

fetch_maven() {
  [[ -d $maven ]] && return
  local work=$maven.partial sum
  rm -rf "$work"
  mkdir -p "$work/unpacked"
  say "fetching ${url##*/}"
  if have curl; then
    curl --fail --silent --show-error --location --retry 2 --output "$work/archive" "$url"
  elif have wget; then
    wget --quiet --output-document "$work/archive" "$url"
  else
    die "install curl or wget, to fetch Maven"
  fi || die "cannot fetch $url"
  sum=$(if have sha256sum; then sha256sum; else shasum -a 256; fi <"$work/archive")
  [[ ${sum%% *} == "$(property distributionSha256Sum)" ]] || die "$url does not have the pinned checksum"
  tar -xzf "$work/archive" -C "$work/unpacked" --strip-components 1
  mv "$work/unpacked" "$maven"
  rm -rf "$work"
}

find_jdk
[[ -d $maven ]] || locked "$maven.lock" fetch_maven
# A fetched JDK should trust what the system's own would, such as a company's proxy.
for store in /etc/ssl/certs/java/cacerts /etc/pki/java/cacerts; do
  if [[ $jdk == "$weir_cache"/* && -r $store ]]; then
    export MAVEN_OPTS="-Djavax.net.ssl.trustStore=$store ${MAVEN_OPTS:-}"
    break
  fi
done
JAVA_HOME=$jdk exec "$maven/bin/mvn" "$@"
