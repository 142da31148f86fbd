package dev.weir.benchmarks;

import dev.weir.diff.TensorFiles;
import dev.weir.runtime.Device;
import dev.weir.tensor.DataType;
import dev.weir.tensor.Tensor;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;

/**
 * Measures loading a tensor of 2 GiB under {@code -Xmx64m} beside reading its file, and prints that
 * table of {@code docs/reference/performance.md}.
 */
public final class LoadComparison {
  private static final long BYTES = 2L << 30;
  private static final int ROUNDS = 5;

  /** A way to load, which {@link Load} takes as its arguments. */
  private record LoadRow(String label, String target, String device) {}

  private static final List<LoadRow> ROWS =
      List.of(
          new LoadRow("A plain read into native memory", "plain", ""),
          new LoadRow("`HostBuffer.copyFrom`, on `cpu`", "host", "cpu"),
          new LoadRow("`Stream.upload`, on `cpu`", "device", "cpu"),
          new LoadRow("`HostBuffer.copyFrom`, on `opencl`", "host", "opencl"),
          new LoadRow("`Stream.upload`, on `opencl`", "device", "opencl"));

  /**
   * Loads the file into new memory, and then into the same memory again. It prints the seconds of
   * each, of which the first include the allocation.
   */
  public static final class Load {
    private static final long READ_BYTES = 8 << 20;

    private Load() {}

    /** Takes the file, the target and the device. */
    public static void main(String[] arguments) throws IOException {
      Path file = Path.of(arguments[0]);
      if (arguments[1].equals("plain")) {
        readPlainly(file);
        return;
      }
      Tensor tensor = TensorFiles.read(file).firstEntry().getValue();
      try (Device device = Device.open(arguments[2])) {
        var stream = device.stream("load");
        long start = System.nanoTime();
        var host =
            arguments[1].equals("host")
                ? device.hostBuffer("w", tensor.type(), tensor.length())
                : null;
        var buffer = host != null ? host : device.buffer("w", tensor.type(), tensor.length());
        for (int pass = 0; pass < 2; pass++) {
          if (host != null) {
            host.copyFrom(tensor);
          } else {
            stream.upload(tensor, buffer);
            stream.synchronize();
          }
          start = printSecondsSince(start);
        }
        if (stream.download(buffer.slice(buffer.length() - 1, 1)).toDoubleArray()[0] != 1) {
          throw new IOException("the last element did not arrive");
        }
      }
    }

    private static void readPlainly(Path file) throws IOException {
      try (Arena arena = Arena.ofConfined();
          FileChannel channel = FileChannel.open(file)) {
        long size = channel.size();
        long start = System.nanoTime();
        MemorySegment memory = arena.allocate(size);
        for (int pass = 0; pass < 2; pass++) {
          for (long at = 0; at < size; ) {
            at +=
                channel.read(
                    memory.asSlice(at, Math.min(READ_BYTES, size - at)).asByteBuffer(), at);
          }
          start = printSecondsSince(start);
        }
      }
    }

    private static long printSecondsSince(long start) {
      System.out.println((System.nanoTime() - start) / 1e9);
      return System.nanoTime();
    }
  }

  private LoadComparison() {}

  /** Takes an empty folder with room for 2 GiB. */
  public static void main(String[] arguments) throws IOException {
    Path file = Path.of(arguments[0], "load.safetensors");
    writeTensor(file);
    double[] cat = new double[ROUNDS];
    double[][] fresh = new double[ROWS.size()][ROUNDS];
    double[][] again = new double[ROWS.size()][ROUNDS];
    for (int round = 0; round < ROUNDS; round++) {
      cat[round] =
          Measure.seconds(
              () -> Measure.run("sh", "-c", "cat \"$1\" >/dev/null", "-", file.toString()));
      for (int i = 0; i < ROWS.size(); i++) {
        List<String> seconds = load(file, ROWS.get(i)).lines().toList();
        fresh[i][round] = Double.parseDouble(seconds.getFirst());
        again[i][round] = Double.parseDouble(seconds.getLast());
      }
    }
    Files.delete(file);
    double catSeconds = Measure.median(cat);
    System.out.println(
        "\n| 2 GiB | Seconds, new memory | Of the plain read's | Of `cat`'s | Seconds, used memory | Of `cat`'s |\n|---|--:|--:|--:|--:|--:|");
    System.out.printf("| `cat` | %.2f | | 1.00 | %.2f | 1.00 |%n", catSeconds, catSeconds);
    for (int i = 0; i < ROWS.size(); i++) {
      double first = Measure.median(fresh[i]);
      double second = Measure.median(again[i]);
      System.out.printf(
          "| %s | %.2f | %.2f | %.2f | %.2f | %.2f |%n",
          ROWS.get(i).label,
          first,
          first / Measure.median(fresh[0]),
          first / catSeconds,
          second,
          second / catSeconds);
    }
  }

  private static void writeTensor(Path file) throws IOException {
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment bytes = arena.allocate(BYTES, Long.BYTES).fill((byte) 7);
      bytes.set(ValueLayout.JAVA_SHORT, BYTES - Short.BYTES, Float.floatToFloat16(1));
      TensorFiles.write(file, Map.of("w", Tensor.of(DataType.FLOAT16, bytes)));
    }
  }

  private static String load(Path file, LoadRow row) throws IOException {
    return Measure.run(
        Path.of(System.getProperty("java.home"), "bin/java").toString(),
        "-Xmx64m",
        "--enable-native-access=ALL-UNNAMED",
        "-cp",
        System.getProperty("java.class.path"),
        Load.class.getName(),
        file.toString(),
        row.target,
        row.device);
  }
}
