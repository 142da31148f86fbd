package dev.weir.cli;

import dev.weir.dump.Dump;
import dev.weir.dump.DumpOptions;
import dev.weir.run.TargetCommand;
import dev.weir.runtime.Device;
import dev.weir.tensor.DataType;
import dev.weir.tensor.Tensor;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import java.util.zip.ZipEntry;
import java.util.zip.ZipOutputStream;

/** Runs the common commands once after a build, so that the JVM's AOT cache holds their classes. */
final class AotWarmup {
  private static final String TRACE =
      """
      {"op":"trace","version":1,"source":"weir-java","unknown":null}
      {"op":"stream_create","stream":"a"}
      {"op":"event_create","event":"e"}
      {"op":"alloc","buffer":"x","bytes":8,"address":0,"site":"Main.java:1"}
      {"op":"launch","stream":"a","writes":[{"buffer":"x"}],"site":["Main.java:2"]}
      {"op":"event_record","event":"e","stream":"a"}
      {"op":"event_wait","event":"e","stream":"b"}
      {"op":"launch","stream":"c","reads":[{"buffer":"x"}],"site":["Main.java:3"]}
      {"op":"free","buffer":"x"}
      {"op":"device_sync"}
      {"op":"exit"}
      """;

  /** A correct program for {@code weir run}, with more calls than a page's timeline draws. */
  static final class TracedProgram {
    private TracedProgram() {}

    public static void main(String[] arguments) {
      try (var device = Device.open("cpu")) {
        var producer = device.stream("producer");
        var consumer = device.stream("consumer");
        var x = device.buffer("x", DataType.FLOAT32, 8);
        var y = device.buffer("y", DataType.FLOAT32, 4);
        for (int step = 0; step < 40; step++) {
          producer.fill(x, step);
          consumer.waitFor(producer.record());
          consumer.copy(x.slice(0, 4), y);
          consumer.synchronize();
        }
      }
    }
  }

  private AotWarmup() {}

  /** Takes a folder to work in. */
  public static void main(String[] arguments) throws IOException {
    HeapTrimmer.start();
    Path work = Path.of(arguments[0]);
    String faulty = Files.writeString(work.resolve("faulty.jsonl"), TRACE).toString();
    String clean =
        Files.write(work.resolve("clean.jsonl"), TRACE.lines().limit(7).toList()).toString();
    Path dumps = work.resolve("dumps");
    try (Dump dump = Dump.open(dumps, DumpOptions.steps("1"))) {
      dump.add("x", Tensor.of(new float[] {1, 2}));
    }
    for (String side : List.of("a", "b")) {
      Path folder = Files.createDirectory(work.resolve(side));
      String header = "{'descr': '<f4', 'fortran_order': False, 'shape': (65536,), }";
      String array =
          "\u0093NUMPY\1\0"
              + (char) header.length()
              + "\0"
              + header
              + (side + "aaA").repeat(65_536);
      Files.writeString(folder.resolve("1.npy"), array, StandardCharsets.ISO_8859_1);
      try (var zip = new ZipOutputStream(Files.newOutputStream(folder.resolve("y.npz")))) {
        zip.putNextEntry(new ZipEntry("y.npy"));
        zip.write(array.getBytes(StandardCharsets.ISO_8859_1));
      }
    }
    String arrays = work.resolve("a").toString();
    Console console = Console.standard();
    for (List<String> command :
        List.of(
            List.of("check", clean),
            List.of("check", WarmupJob.write(work.resolve("job")).toString()),
            List.of("check", "--format", "json", faulty),
            List.of("check", "--color", "never", faulty),
            List.of("diff", arrays, work.resolve("b").toString()),
            List.of("diff", "--atol", "0", arrays, work.resolve("b").toString()),
            List.of("diff", "--format", "json", dumps.toString(), dumps.toString()),
            List.of("show", arrays),
            List.of("report", "--out", work.resolve("page.html").toString(), faulty))) {
      Main.execute(command.toArray(String[]::new), console);
    }
    warmUpRuns(work, console);
  }

  private static void warmUpRuns(Path work, Console console) throws IOException {
    // The layer is built later, if at all. No program here loads it, so any library will do.
    Path hooks = Files.createDirectory(work.resolve("hooks"));
    Path library = Path.of(System.getProperty("java.home"), "lib", System.mapLibraryName("java"));
    Files.createSymbolicLink(hooks.resolve("libweir-opencl.so"), library);
    System.setProperty("weir.hooks", hooks.toString());

    run(
        work.resolve("traced"),
        console,
        "--",
        TargetCommand.java(),
        "-cp",
        System.getProperty("java.class.path"),
        TracedProgram.class.getName());
    run(work.resolve("ranks"), console, "-n", "2", "--no-slice", "--", "echo");
    // With an inherited descriptor, as under mpirun, a program is started through the C library.
    System.setProperty("weir.descriptors", "1000");
    run(work.resolve("untraced"), console, "--", "true");
  }

  private static void run(Path out, Console console, String... arguments) {
    Main.execute(
        Stream.concat(Stream.of("run", "--out", out.toString()), Stream.of(arguments))
            .toArray(String[]::new),
        console);
  }
}
