package dev.weir.intercept.opencl.oclgrind;

import dev.weir.base.file.TempDirectory;
import dev.weir.intercept.opencl.OpenClHook;
import dev.weir.trace.Origin;
import dev.weir.trace.TraceEvent;
import dev.weir.trace.file.TraceWriter;
import java.io.BufferedReader;
import java.io.Closeable;
import java.io.FileInputStream;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.OutputStream;
import java.io.RandomAccessFile;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;

/**
 * Makes the Oclgrind simulator a run's only OpenCL platform, and collects what it reports. Its log
 * is a named pipe, since each context that a program makes would empty a file.
 */
public final class Oclgrind implements Closeable {
  private static final String VARIABLE = "WEIR_OCLGRIND_LIBRARY";
  private static final String LIBRARY = "liboclgrind-rt-icd.so";
  private static final String END = "\0end";

  private final TempDirectory scratch = TempDirectory.create();
  private final Path folder = scratch.folder();
  private final Path log;

  /** Open for reading and writing, so that neither side ever waits for the other to open it. */
  private final RandomAccessFile pipe;

  private final CompletableFuture<List<TraceEvent.Report>> reports;

  public Oclgrind(Path library) throws IOException {

    log = folder.resolve("log");
    Files.writeString(folder.resolve("oclgrind.icd"), library + "\n");
    if (new ProcessBuilder("mkfifo", log.toString()).start().onExit().join().exitValue() != 0) {
      throw new IOException(log + ": a named pipe cannot be made there");
    }
    pipe = new RandomAccessFile(log.toFile(), "rw");
    reports =
        CompletableFuture.supplyAsync(
            this::read, Thread.ofPlatform().daemon().name("weir-oclgrind")::start);
  }

  /** Its library for the ICD loader. */
  public static Path find() throws IOException {
    String named = System.getenv(VARIABLE);
    Stream<Path> places =
        named != null
            ? Stream.of(Path.of(named))
            : Stream.of("/usr/lib/oclgrind", "/usr/lib64", "/usr/lib", "/usr/local/lib")
                .map(folder -> Path.of(folder, LIBRARY));
    return places
        .filter(Files::isRegularFile)
        .map(Path::toAbsolutePath)
        .findFirst()
        .orElseThrow(
            () ->
                new IOException(
                    "--oclgrind: %s is not found; install the package oclgrind, or set %s to its path"
                        .formatted(named == null ? LIBRARY : named, VARIABLE)));
  }

  public void addTo(Map<String, String> environment) {
    environment.put("OCL_ICD_VENDORS", folder.toString());
    OpenClHook.removeListedDrivers(environment);
    environment.put("OCLGRIND_LOG", log.toString());
    environment.putIfAbsent("OCLGRIND_GLOBAL_MEM_SIZE", Integer.toString(1 << 30));
  }

  /** Stops listening, and says whether anything was reported. */
  public boolean finish() throws IOException {
    pipe.write(("\n" + END + "\n").getBytes(StandardCharsets.UTF_8));
    return !reports.join().isEmpty();
  }

  /** Writes the reports as a trace, and closes the stream. */
  public void writeTrace(OutputStream out) throws IOException {
    try (var trace = new TraceWriter(out)) {
      trace.write(new TraceEvent.Header(TraceEvent.VERSION, "oclgrind", null, null, Origin.NONE));
      for (TraceEvent report : reports.join()) {
        trace.write(report);
      }
      trace.write(new TraceEvent.Exit(Origin.NONE));
    }
  }

  @Override
  public void close() throws IOException {
    try (scratch) {
      pipe.close();
    }
  }

  /** Reads to the end whatever goes wrong, since a program whose log is not read would block. */
  private List<TraceEvent.Report> read() {
    var parsed = new OclgrindLog();
    try (var lines =
        new BufferedReader(
            new InputStreamReader(new FileInputStream(log.toFile()), StandardCharsets.UTF_8))) {
      for (String line = lines.readLine();
          line != null && !line.equals(END);
          line = lines.readLine()) {
        try {
          parsed.accept(line);
        } catch (OutOfMemoryError _) {
          parsed.stopKeeping();
        }
      }
    } catch (IOException failure) {
      throw new UncheckedIOException(failure);
    }
    return parsed.finish();
  }
}
