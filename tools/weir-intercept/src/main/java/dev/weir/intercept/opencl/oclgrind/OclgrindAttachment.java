package dev.weir.intercept.opencl.oclgrind;

import dev.weir.base.file.NamedPipes;
import dev.weir.base.file.TempDirectory;
import dev.weir.intercept.Attachment;
import dev.weir.intercept.opencl.loader.LayerInstaller;
import dev.weir.results.FailureMessages;
import dev.weir.trace.Origin;
import dev.weir.trace.TraceEvent;
import dev.weir.trace.file.TraceWriter;
import java.io.BufferedReader;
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

/**
 * Collects what Oclgrind reports in one run. Its log is a named pipe, since Oclgrind would truncate
 * a file for each context that the program creates.
 */
final class OclgrindAttachment implements Attachment {
  private static final String LOG = "log";
  private static final String END_OF_LOG = "\0end";

  private final TempDirectory temporary = TempDirectory.create();
  private final Path log = temporary.folder().resolve(LOG);

  /** Open for reading and writing, so that neither side ever waits for the other to open it. */
  private final RandomAccessFile pipe;

  private final CompletableFuture<List<TraceEvent.Report>> reports;

  OclgrindAttachment(Path library) throws IOException {
    Files.writeString(temporary.folder().resolve("oclgrind.icd"), library + "\n");
    NamedPipes.create(temporary.folder(), List.of(LOG));
    pipe = new RandomAccessFile(log.toFile(), "rw");
    reports =
        CompletableFuture.supplyAsync(
            this::readLog, Thread.ofPlatform().daemon().name("weir-oclgrind")::start);
  }

  @Override
  public void configure(Map<String, String> environment, Path socket) {
    environment.put("OCL_ICD_VENDORS", temporary.folder().toString());
    LayerInstaller.removeListedDrivers(environment);
    environment.put("OCLGRIND_LOG", log.toString());
    environment.putIfAbsent("OCLGRIND_GLOBAL_MEM_SIZE", Integer.toString(1 << 30));
  }

  /** The reports become one more trace, so that they are stored and suppressed like any other. */
  @Override
  public void sendFinalTraces(TraceConnector launcher) throws IOException {
    try {
      pipe.write(("\n" + END_OF_LOG + "\n").getBytes(StandardCharsets.UTF_8));
      if (!reports.join().isEmpty()) {
        writeTrace(launcher.connect());
      }
    } catch (IOException failure) {
      throw new IOException(
          "Oclgrind's reports cannot be read: " + FailureMessages.describe(failure), failure);
    }
  }

  @Override
  public void close() throws IOException {
    try (temporary) {
      pipe.close();
    }
  }

  private void writeTrace(OutputStream out) throws IOException {
    try (out;
        var trace = new TraceWriter(out)) {
      trace.write(new TraceEvent.Header(TraceEvent.VERSION, "oclgrind", null, null, Origin.NONE));
      for (TraceEvent report : reports.join()) {
        trace.write(report);
      }
      trace.write(new TraceEvent.Exit(Origin.NONE));
    }
  }

  /** Reads to the end whatever goes wrong, since a program whose log is not read would block. */
  private List<TraceEvent.Report> readLog() {
    var parser = new OclgrindLog();
    try (var lines =
        new BufferedReader(
            new InputStreamReader(new FileInputStream(log.toFile()), StandardCharsets.UTF_8))) {
      for (String line = lines.readLine();
          line != null && !line.equals(END_OF_LOG);
          line = lines.readLine()) {
        try {
          parser.accept(line);
        } catch (OutOfMemoryError _) {
          parser.stopKeeping();
        }
      }
    } catch (IOException failure) {
      throw new UncheckedIOException(failure);
    }
    return parser.finish();
  }
}
