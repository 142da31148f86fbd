package dev.weir.run.posix;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.weir.base.process.Executables;
import java.io.File;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.lang.ProcessBuilder.Redirect;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;

/**
 * Starts a program as the user's shell would have. The JDK closes every descriptor past standard
 * error, which would cut off MPI's {@code PMI_FD} or a {@code <(...)}, and it cannot pass on an
 * argument that is not text. Where there is either, this calls {@code posix_spawn} itself.
 */
public final class Spawner {
  /** More than any C library's file actions, attributes or signal set. */
  private static final int OPAQUE_BYTES = 1024;

  /** Other threads may open descriptors between the listing and the start. */
  private static final int DESCRIPTOR_MARGIN = 64;

  private static final int O_RDONLY = 0;
  private static final int O_WRONLY = 1;
  private static final int ENOEXEC = 8;
  private static final int SIGCHLD = 17;
  private static final int POSIX_SPAWN_SETSIGMASK = 8;

  private final ProcessBuilder builder;
  private final Arena arena;
  private final MemorySegment actions;
  private final MemorySegment attributes;

  private Spawner(ProcessBuilder builder, Arena arena) {
    this.builder = builder;
    this.arena = arena;
    actions = arena.allocate(OPAQUE_BYTES, Long.BYTES);
    attributes = arena.allocate(OPAQUE_BYTES, Long.BYTES);
  }

  /**
   * Starts what a builder describes, whose output must be inherited or go to files that exist.
   *
   * @throws IOException naming the program and the cause
   */
  public static Process start(ProcessBuilder builder) throws IOException {
    boolean text = builder.command().stream().allMatch(Spawner::isText);
    if (!LibC.IS_LINUX && !text) {
      throw notText(builder.command());
    }
    if (!LibC.IS_LINUX || (text && inheritedDescriptors().isEmpty())) {
      return startWithJdk(builder);
    }
    try (Arena arena = Arena.ofConfined()) {
      return new Spawner(builder, arena).spawn();
    }
  }

  /** Only the {@code weir} script can tell those that Weir inherited from the JVM's own. */
  private static Set<Integer> inheritedDescriptors() {
    return Arrays.stream(System.getProperty("weir.descriptors", "").split(","))
        .filter(number -> !number.isEmpty())
        .map(Integer::valueOf)
        .collect(Collectors.toUnmodifiableSet());
  }

  private static Process startWithJdk(ProcessBuilder builder) throws IOException {
    try {
      return builder.start();
    } catch (IOException failure) {
      Throwable cause = failure.getCause() == null ? failure : failure.getCause();
      throw cannotRun(
          builder,
          String.valueOf(cause.getMessage())
              .replaceFirst(".*error(?:=[0-9]+,|: [0-9]+) \\(?([^)]*)\\)?\\s*", "$1"));
    }
  }

  private Process spawn() throws IOException {
    List<byte[]> words = words();
    MemorySegment pipe = arena.allocateFrom(JAVA_INT, -1, -1);
    LibC.call("posix_spawn_file_actions_init", actions);
    LibC.call("posix_spawnattr_init", attributes);
    try {
      OutputStream input = redirectInput(pipe);
      redirect(1, builder.redirectOutput(), O_WRONLY);
      redirect(2, builder.redirectError(), O_WRONLY);
      Set<Integer> inherited = inheritedDescriptors();
      int last = OpenFiles.descriptors().max().orElse(0) + DESCRIPTOR_MARGIN;
      for (int descriptor = 3; descriptor <= last; descriptor++) {
        if (!inherited.contains(descriptor)) {
          LibC.call("posix_spawn_file_actions_addclose", actions, descriptor);
        }
      }
      // The JVM's threads block signals, and a parent that ignores SIGCHLD never learns a status.
      LibC.call("posix_spawnattr_setsigmask", attributes, arena.allocate(OPAQUE_BYTES, Long.BYTES));
      LibC.call("posix_spawnattr_setflags", attributes, POSIX_SPAWN_SETSIGMASK);
      LibC.call("signal", SIGCHLD, MemorySegment.NULL);
      return new SpawnedProcess(execute(words), input);
    } finally {
      for (int end : pipe.toArray(JAVA_INT)) {
        LibC.call("close", end);
      }
      LibC.call("posix_spawn_file_actions_destroy", actions);
      LibC.call("posix_spawnattr_destroy", attributes);
    }
  }

  private int execute(List<byte[]> words) throws IOException {
    MemorySegment pid = arena.allocate(JAVA_INT);
    MemorySegment environment = strings(environment());
    MemorySegment argv = strings(words);
    int error =
        LibC.call(
            "posix_spawnp", pid, argv.get(ADDRESS, 0), actions, attributes, argv, environment);
    if (error == ENOEXEC) {
      // A shell runs a file with no #! line as a script.
      Executables.find(builder.command().subList(0, 1), System.getenv())
          .ifPresent(script -> words.set(0, script.toString().getBytes(UTF_8)));
      words.addFirst("/bin/sh".getBytes(UTF_8));
      argv = strings(words);
      error =
          LibC.call(
              "posix_spawnp", pid, argv.get(ADDRESS, 0), actions, attributes, argv, environment);
    }
    if (error != 0) {
      throw cannotRun(builder, LibC.describe(error));
    }
    return pid.get(JAVA_INT, 0);
  }

  private OutputStream redirectInput(MemorySegment pipe) throws IOException {
    if (!builder.redirectInput().equals(Redirect.PIPE)) {
      redirect(0, builder.redirectInput(), O_RDONLY);
      return OutputStream.nullOutputStream();
    }
    if (LibC.call("pipe", pipe) != 0) {
      throw cannotRun(builder, "there is no descriptor left for its standard input");
    }
    LibC.call("posix_spawn_file_actions_adddup2", actions, pipe.getAtIndex(JAVA_INT, 0), 0);
    return new FileOutputStream("/proc/self/fd/" + pipe.getAtIndex(JAVA_INT, 1));
  }

  private void redirect(int descriptor, Redirect redirect, int mode) {
    File file = redirect.file();
    if (file != null) {
      MemorySegment path = arena.allocateFrom(file.getPath());
      LibC.call("posix_spawn_file_actions_addopen", actions, descriptor, path, mode, 0);
    }
  }

  /**
   * The arguments as bytes. One that Java could not decode is taken from Weir's own command line.
   */
  private List<byte[]> words() throws IOException {
    List<String> command = builder.command();
    List<byte[]> ownArguments = ownStrings("cmdline");
    var words = new ArrayList<byte[]>();
    for (int i = 0; i < command.size(); i++) {
      String word = command.get(i);
      int at = ownArguments.size() - command.size() + i;
      if (!isText(word) && (at < 0 || !word.equals(new String(ownArguments.get(at), UTF_8)))) {
        throw notText(command);
      }
      words.add(isText(word) ? word.getBytes(UTF_8) : ownArguments.get(at));
    }
    return words;
  }

  /** A variable that Weir has not changed keeps its bytes. */
  private List<byte[]> environment() throws IOException {
    var original = new HashMap<String, byte[]>();
    ownStrings("environ").forEach(entry -> original.put(new String(entry, UTF_8), entry));
    return builder.environment().entrySet().stream()
        .map(variable -> variable.getKey() + "=" + variable.getValue())
        .map(entry -> original.getOrDefault(entry, entry.getBytes(UTF_8)))
        .toList();
  }

  private MemorySegment strings(List<byte[]> strings) {
    MemorySegment array = arena.allocate(ADDRESS, strings.size() + 1);
    for (int i = 0; i < strings.size(); i++) {
      byte[] terminated = Arrays.copyOf(strings.get(i), strings.get(i).length + 1);
      array.setAtIndex(ADDRESS, i, arena.allocateFrom(JAVA_BYTE, terminated));
    }
    return array;
  }

  /** The strings in one of this process's files in /proc, each of which ends in a zero byte. */
  private static List<byte[]> ownStrings(String file) throws IOException {
    String[] parts = Files.readString(Path.of("/proc/self", file), ISO_8859_1).split("\0", -1);
    return Arrays.stream(parts, 0, parts.length - 1)
        .map(part -> part.getBytes(ISO_8859_1))
        .toList();
  }

  private static boolean isText(String word) {
    return word.indexOf('\uFFFD') < 0;
  }

  private static IOException notText(List<String> command) {
    return new IOException(
        String.join(" ", command)
            + ": is not UTF-8, so it cannot be passed on unchanged; put the command in a script");
  }

  private static IOException cannotRun(ProcessBuilder builder, String reason) {
    return new IOException(builder.command().getFirst() + ": cannot be run (" + reason + ")");
  }
}
