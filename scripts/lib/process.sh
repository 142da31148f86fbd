# shellcheck shell=bash disable=SC2034
# What the launcher must learn of its own process, since the JVM cannot, or must keep from the JVM.

# Java 25 needs glibc 2.17, and would fail in the dynamic linker. Every glibc before 2.34 has a file
# that is named for its version, and the shell's memory map, which is the argument, shows it.
require_glibc() {
  local maps
  [[ -r $1 ]] || return 0
  maps=$(<"$1")
  [[ ! $maps =~ /libc-2\.([0-9]+)[.0-9]*\.so ]] || ((BASH_REMATCH[1] >= 17)) ||
    die "this system has glibc 2.${BASH_REMATCH[1]}, and Weir needs 2.17 or later; nothing was run"
}

# Sets $utf8_locale to one that is installed. In any other the JVM cannot name every file.
find_utf8_locale() {
  for utf8_locale in C.UTF-8 en_US.UTF-8 "${LC_ALL:-${LC_CTYPE:-${LANG:-C}}}"; do
    ! has_utf8_characters 2>/dev/null || return 0
  done
}

has_utf8_characters() {
  local LC_ALL=C e_acute=$'\303\251'
  LC_ALL=$utf8_locale
  ((${#e_acute} == 1))
}

is_utf8() {
  local LC_ALL=$utf8_locale
  [[ $1 =~ ^.*$ ]]
} 2>/dev/null

# Whether a JVM in the user's locale would have only ASCII. That is also so if any category of
# the locale is not installed, in which case `locale` prints a warning.
locale_is_ascii() {
  case $(locale charmap 2>&1) in
    ANSI_X3.4-1968 | US-ASCII | *' '*) return 0 ;;
    *) return 1 ;;
  esac
}

# Sets $descriptors to those past standard error that a child would inherit, with commas between.
# The shell's own are this script, and the folder while it is being listed.
find_descriptors() {
  local file
  descriptors=
  for file in /proc/self/fd/*; do
    [[ ${file##*/} == [012] || ! -L $file || $file -ef $0 ]] || descriptors+=${file##*/},
  done
}

# stash_jvm_variables NAME...: moves variables that are meant for the user's JVMs, and could clash with
# Weir's options, to where `weir run` finds them and hands them on.
stash_jvm_variables() {
  while (($#)); do
    [[ -z ${!1:-} ]] || export "WEIR_USER_$1=${!1}"
    unset "$1"
    shift
  done
}
