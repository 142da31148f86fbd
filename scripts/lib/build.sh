# shellcheck shell=bash disable=SC2154
# Builds what ./weir runs. Needs tools.sh, $root and $jdk; writes nothing to standard output.
#
# Each state of the sources gets a folder of its own, which never changes once it is ready, so a
# rebuild cannot disturb a Weir that is running. Maven works on a copy, apart from target/.

# A small young generation keeps a long check small, and less inlining gets it compiled sooner.
# JVM logging would go to standard output. A diff's inner loops are compiled early and once, since it is short.
jvm_options=(-XX:+UseSerialGC -Xms32m -Xmn16m -XX:FreqInlineSize=100 -XX:-UsePerfData -Xlog:disable
  -XX:+DisplayVMOutputToStderr --enable-native-access=ALL-UNNAMED
  -XX:CompileCommand=quiet '-XX:CompileCommand=CompileThresholdScaling,dev.weir.diff.numerics.VectorizedScan::*,0.05'
  '-XX:CompileCommand=dontinline,dev.weir.diff.numerics.VectorizedScan::*')
java_variables=(JAVA_TOOL_OPTIONS JDK_JAVA_OPTIONS _JAVA_OPTIONS)

# Sets $build to the folder of an up-to-date build of the Java code, and $hooks to that of the code that
# runs inside the user's program. They are apart, so that a change to a hook does not start Maven.
find_build() {
  local builds=$root/.build
  [[ -w $root ]] || builds=$weir_cache/builds
  build=$builds/java-$(sources_sum pom.xml .mvn scripts/lib/build.sh './*/weir-*/pom.xml' './*/weir-*/src/main')
  hooks=$builds/hooks-$(sources_sum scripts/lib hooks/common hooks/opencl hooks/torch/src virtual-gpu)
  [[ -e $build/ready ]] || locked "$build.lock" make_build
  [[ -e $hooks/torch ]] || locked "$hooks.lock" copy_python_hook
}

# sources_sum PATTERN...: a checksum of those files of the checkout, and of the JDK and $builds, whose
# paths are in the AOT cache.
sources_sum() {
  local sum
  # shellcheck disable=SC2068 # The patterns are to be expanded in $root.
  sum=$(cd "$root" && {
    printf '%s\n' "$builds" "$jdk" "$(<"$jdk/release")"
    find $@ -name __pycache__ -prune -o -type f -exec cksum {} + | LC_ALL=C sort
  } | cksum)
  printf %s "${sum// /-}"
}

copy_python_hook() {
  [[ -e $hooks/torch ]] && return
  rm -rf "$hooks"
  mkdir -p "$hooks/torch.new"
  tar -C "$root/hooks/torch/src" --exclude __pycache__ --exclude '*.egg-info' -cf - . | tar -C "$hooks/torch.new" -xf -
  mv "$hooks/torch.new" "$hooks/torch"
}

# Builds the OpenCL layer, or leaves the reason for `weir run` to give. It is tried again at each run,
# since a compiler or the headers may have been installed meanwhile.
find_layer() {
  [[ -e $hooks/libweir-opencl.so ]] || locked "$hooks.lock" make_layer
}

make_layer() {
  local compiler reason
  [[ -e $hooks/libweir-opencl.so ]] && return
  read -ra compiler <<<"${CC:-cc}"
  if ! have "${compiler[0]}"; then
    reason="there is no C compiler (${compiler[0]}); install one, such as the package gcc"
  elif ! "${compiler[@]}" -E -include CL/cl_icd.h -x c /dev/null >/dev/null 2>&1; then
    reason="the OpenCL headers are missing; install them (the package opencl-c-headers)"
  elif [[ ! -e $jdk/include/jvmti.h ]]; then
    reason="the JDK in $jdk has no C headers; set JAVA_HOME to a complete JDK 25"
  elif "${compiler[@]}" -std=gnu11 -O2 -shared -fPIC -fvisibility=hidden -pthread -o "$hooks/opencl.new" \
    -isystem "$jdk/include" -isystem "$jdk/include/linux" "$root"/hooks/{common,opencl}/*.c -ldl \
    </dev/null >"$hooks/opencl.log" 2>&1; then
    mv "$hooks/opencl.new" "$hooks/libweir-opencl.so"
    return
  else
    reason="it does not compile; the log is $hooks/opencl.log"
  fi
  printf '%s\n' "$reason" >"$hooks/opencl.absent"
}

# Builds the virtual GPUs' library, or leaves the reason for `weir run` to give.
find_virtual_gpu() {
  [[ -e $hooks/virtual-gpu ]] || locked "$hooks.lock" make_virtual_gpu
}

make_virtual_gpu() {
  local compiler reason draft=$hooks/virtual-gpu.new
  [[ -e $hooks/virtual-gpu ]] && return
  read -ra compiler <<<"${CC:-cc}"
  rm -rf "$draft"
  mkdir "$draft"
  if [[ $OSTYPE != linux* ]]; then
    reason="it works only on Linux; run Weir in a Linux container"
  elif ! have "${compiler[0]}"; then
    reason="there is no C compiler (${compiler[0]}); install one, such as the package gcc"
  elif "$root/virtual-gpu/build-library" "$draft" </dev/null >"$hooks/virtual-gpu.log" 2>&1; then
    mv "$draft" "$hooks/virtual-gpu"
    return
  else
    reason="it does not compile; the log is $hooks/virtual-gpu.log"
  fi
  printf '%s\n' "$reason" >"$hooks/virtual-gpu.absent"
}

make_build() {
  [[ -e $build/ready ]] && return
  say "building; this happens once for each change to the sources"
  local work=$build/work
  rm -rf "$build"
  mkdir -p "$work"
  (cd "$root" && tar -cf - pom.xml .mvn ./*/weir-*/pom.xml ./*/weir-*/src/main) | tar -xf - -C "$work"
  # Weir may itself be what is being run under `weir run`, and its build is not part of that trace.
  if ! (cd "$work" && env -u WEIR_TRACE_SOCKET -u CLASSPATH "$root/scripts/maven" --batch-mode --no-transfer-progress -Dquick \
    -Dmaven.test.skip package) </dev/null >"$build/log" 2>&1; then
    { grep -E '^(\[ERROR\]|weir:)' "$build/log" || tail -n 20 "$build/log"; } | sed -e "s|$work/||" -e 30q >&2
    die "the build failed; its whole log is $build/log"
  fi
  mv "$work/tools/weir-cli/target/lib" "$build/lib"
  mv "$work/tools/weir-cli/target/weir-cli.jar" "$build/lib"
  build_aot_cache "$work" </dev/null >>"$build/log" 2>&1
  rm -rf "$work"
  touch "$build/ready"
  prune "${build%/*}"
}

# Records the classes that commands need, which cuts the start-up of each; the JVM does without where
# it could not be made. Method profiles are left out: replaying them made a long check slower. So is
# machine code, since an archive may be unpacked on another kind of processor.
build_aot_cache() {
  unset "${java_variables[@]}"
  "$jdk/bin/java" "${jvm_options[@]}" "-XX:AOTCacheOutput=$build/weir.aot" -XX:+UnlockDiagnosticVMOptions \
    -XX:-AOTRecordTraining -XX:-AOTAdapterCaching -cp "$build/lib/*" dev.weir.cli.AotWarmup "$1" || true
}

# Removes the builds that are a week older than this one, and so unlikely to be running still. The
# current hooks may be that old, since they are built apart.
prune() {
  find "$1" -mindepth 1 -maxdepth 1 -mtime +7 ! -name "${hooks##*/}*" -exec rm -rf {} +
}
