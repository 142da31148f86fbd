# shellcheck shell=bash disable=SC2034
# Finds or fetches the programs that Weir's scripts need. Nothing here writes to standard output.

say() { printf 'weir: %s\n' "$*" >&2; }

die() {
  say "$@"
  exit 2
}

# Sets $weir_cache. Weir runs and trusts what is in it, so unless the user names it, it lies where
# no other user can write: in the user's home, or else in a private folder among the temporary ones.
find_cache() {
  local home=~
  if [[ -n ${WEIR_CACHE:-} ]]; then
    weir_cache=$WEIR_CACHE
  elif [[ -n ${XDG_CACHE_HOME:-} ]] && is_unshared "$XDG_CACHE_HOME"; then
    weir_cache=$XDG_CACHE_HOME/weir
  elif [[ $home == /* && -d $home && -O $home ]] && is_unshared "$home"; then
    weir_cache=$home/.cache/weir
  else
    weir_cache=${TMPDIR:-/tmp}/weir-cache-$EUID
    [[ -e $weir_cache ]] || mkdir -m 700 "$weir_cache" 2>/dev/null || true
    [[ ! -L $weir_cache && -n $(find "$weir_cache" -prune -type d -user "$EUID" -perm 700 2>/dev/null) ]] ||
      die "$weir_cache is not a folder that only you can open, and you have no home; set WEIR_CACHE to a folder of your own"
  fi
}

# A folder that everyone may write in, such as /tmp, has the sticky bit.
is_unshared() { [[ ! -k $1 && (-O $1 || ! -e $1) ]]; }

find_cache

have() { command -v "$1" >/dev/null 2>&1; }

# locked FILE COMMAND...: runs the command while no other process that names FILE does.
# The lock belongs to an open file, so it ends with its holder, however that dies.
locked() {
  local file=$1
  shift
  mkdir -p "${file%/*}" || die "cannot create ${file%/*}"
  (
    if have flock; then
      flock 9
    else
      perl -e 'open(my $lock, ">&=", 9) or die $!; flock($lock, 2) or die $!'
    fi || die "cannot lock $file"
    "$@"
  ) 9>"$file"
}

# conda_env NAME PACKAGE...: installs conda-forge packages in $weir_cache/NAME, once.
conda_env() {
  [[ -e $weir_cache/$1/.ready ]] || { have micromamba && locked "$weir_cache/$1.lock" create_conda_env "$@"; }
}

create_conda_env() {
  local prefix=$weir_cache/$1
  shift
  [[ -e $prefix/.ready ]] && return
  say "installing $* from conda-forge in $prefix"
  rm -rf "$prefix"
  micromamba create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "$@" \
    </dev/null >&2 && touch "$prefix/.ready"
}

cuda_crt=cuda-crt-dev_linux-${HOSTTYPE/x86_64/64}

# Sets $cuda_home to a folder with NVIDIA's headers and NVRTC, for the tests and the benchmarks.
find_cuda() {
  for cuda_home in "${CUDA_HOME:-}" /usr/local/cuda; do
    [[ -r $cuda_home/include/nvrtc.h ]] && grep -qs 'define CUDA_VERSION 13' "$cuda_home/include/cuda.h" && return
  done
  conda_env cuda-13.0 cuda-version=13.0 "$cuda_crt" cuda-cudart-dev cuda-nvrtc-dev &&
    cuda_home=$(compgen -G "$weir_cache/cuda-13.0/targets/*-linux")
}

# Sets $cuda_12_includes to folders with the headers of CUDA 12, NVML, cuBLAS, cuDNN and NCCL. The packages
# are large, and are those that CUDA PyTorch uses too.
find_cuda_12_headers() {
  conda_env cuda-12 cuda-version=12.9 "$cuda_crt" cuda-cudart-dev cuda-nvml-dev libcublas-dev libcudnn-dev=9.10 nccl &&
    cuda_12_includes=("$weir_cache"/cuda-12/{targets/*-linux/include,include})
}

# Reads the JDK's release file, since starting each candidate would cost more than a whole check.
is_jdk25() {
  [[ -x $1/bin/javac && -r $1/release && $(<"$1/release") == *JAVA_VERSION=\"25[.\"]* ]]
}

# Sets $jdk to the home of a JDK 25.
find_jdk() {
  local folder folders
  jdk=${JAVA_HOME:-}
  is_jdk25 "$jdk" && return
  IFS=: read -ra folders <<<"${WEIR_JDK_FOLDERS-/usr/lib/jvm:/usr/lib64/jvm:/usr/java:/opt/java:/Library/Java/JavaVirtualMachines:${HOME:-}/.sdkman/candidates/java:${HOME:-}/.jdks}"
  for folder in ${folders[@]+"${folders[@]}"}; do
    for jdk in "$folder"/* "$folder"/*/Contents/Home; do
      is_jdk25 "$jdk" && return
    done
  done
  if have javac; then
    jdk=$(readlink -f "$(command -v javac)")
    jdk=${jdk%/bin/javac}
    is_jdk25 "$jdk" && return
  fi
  jdk=$weir_cache/jdk25/lib/jvm
  conda_env jdk25 'openjdk=25' && is_jdk25 "$jdk" && return
  die "no JDK 25 found. Install one (the package openjdk-25-jdk, Temurin 25, or conda-forge's openjdk=25) and set JAVA_HOME to it"
}
