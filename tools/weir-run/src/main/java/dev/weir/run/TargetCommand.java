package dev.weir.run;

import dev.weir.intercept.opencl.oclgrind.Oclgrind;
import dev.weir.runtime.Device;
import dev.weir.runtime.DeviceException;
import dev.weir.trace.Tracer;
import dev.weir.trace.process.ProcessTrace;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** What {@code weir run} starts: a Java source file, or any command. */
public final class TargetCommand {
  /**
   * The launcher changes some variables for Weir's own JVM, and keeps the user's values under this.
   */
  private static final String USERS = "WEIR_USER_";

  private final List<String> words;
  private final @Nullable Path source;
  private final Map<String, String> settings;

  /** Oclgrind's library, if it is to run on that. */
  final @Nullable Path oclgrind;

  private TargetCommand(
      List<String> words,
      @Nullable Path source,
      Map<String, String> settings,
      @Nullable Path oclgrind) {
    this.oclgrind = oclgrind;
    this.words = List.copyOf(words);
    this.source = source;
    this.settings = settings;
  }

  /**
   * A command, or if its first word ends in {@code .java}, that file run on Weir's own JDK.
   *
   * @param device what {@code Device.open()} is to open in it
   * @param kernelCheck whether its devices are to check every launch
   * @throws IOException if the file or the device is not there
   */
  public static TargetCommand of(List<String> words, @Nullable String device, boolean kernelCheck)
      throws IOException {
    Path source = words.getFirst().endsWith(".java") ? Path.of(words.getFirst()) : null;
    if (source != null && !Files.isRegularFile(source)) {
      throw new IOException(source + ": no such file");
    }
    var settings = new HashMap<String, String>();
    if (kernelCheck) {
      settings.put("WEIR_KERNEL_CHECK", "1");
    }
    if (device != null) {
      settings.put("WEIR_DEVICE", device);
      try {
        Device.open(device, new Tracer()).close();
      } catch (DeviceException absent) {
        throw new IOException("--device " + device + ": " + absent.getMessage(), absent);
      }
    }
    return new TargetCommand(words, source, settings, null);
  }

  /**
   * The same, with the Oclgrind simulator as its only OpenCL platform and as Weir's device.
   *
   * @throws IOException if Oclgrind is not installed
   */
  public TargetCommand onOclgrind() throws IOException {
    var changed = new HashMap<>(settings);
    changed.put("WEIR_DEVICE", "opencl");
    return new TargetCommand(words, source, changed, Oclgrind.find());
  }

  /**
   * The class path on which a program finds Weir's libraries: Weir's own, less its argument parser.
   */
  public static String libraries() {
    return Pattern.compile(File.pathSeparator)
        .splitAsStream(System.getProperty("java.class.path"))
        .map(entry -> Path.of(entry).toAbsolutePath())
        .filter(entry -> !String.valueOf(entry.getFileName()).startsWith("picocli"))
        .map(Path::toString)
        .collect(Collectors.joining(File.pathSeparator));
  }

  /** Weir's own environment, with what the program's will have besides. */
  public Map<String, String> environment() {
    var environment = new HashMap<>(System.getenv());
    environment.putAll(settings);
    return environment;
  }

  /** The folders under which its source files are likely to be. */
  public List<Path> sourceFolders() {
    Path here = Path.of("").toAbsolutePath();
    Path beside = source == null ? null : source.toAbsolutePath().normalize().getParent();
    return beside == null ? List.of(here) : List.of(beside, here);
  }

  /** What starts it with Weir's own standard streams, tracing to a socket. */
  ProcessBuilder builder(
      Path socket, Path run, RunSession.Options options, @Nullable Oclgrind simulator)
      throws IOException {
    var builder = new ProcessBuilder(command()).inheritIO();
    Map<String, String> environment = builder.environment();
    environment.put(ProcessTrace.SOCKET_VARIABLE, socket.toString());
    environment.put("WEIR_JAVA", java());
    environment.put(
        "CLASSPATH", environment.getOrDefault("CLASSPATH", ".") + File.pathSeparator + libraries());
    environment.putAll(settings);
    environment.put(ProcessTrace.RUN_VARIABLE, run.toAbsolutePath().toString());
    options.dump().addTo(environment);
    options.layer().addTo(environment, socket);
    options.torch().addTo(environment, socket);
    if (simulator != null) {
      simulator.addTo(environment);
    }
    restoreUsers(environment);
    return builder;
  }

  private void restoreUsers(Map<String, String> environment) {
    for (String kept :
        environment.keySet().stream().filter(name -> name.startsWith(USERS)).toList()) {
      String name = kept.substring(USERS.length());
      String value = environment.remove(kept);
      // In an ASCII locale a source file's JVM could not read its own arguments.
      if (source == null || !name.equals("LC_ALL") || !Boolean.getBoolean("weir.asciiLocale")) {
        environment.compute(name, (_, _) -> value == null || value.isEmpty() ? null : value);
      }
    }
  }

  private List<String> command() {
    if (source == null) {
      return words;
    }
    var command =
        new ArrayList<>(
            List.of(
                java(), "--enable-native-access=ALL-UNNAMED", source.toAbsolutePath().toString()));
    command.addAll(words.subList(1, words.size()));
    return command;
  }

  private static String java() {
    return Path.of(System.getProperty("java.home"), "bin", "java").toString();
  }
}
