package dev.weir.benchmarks;

import static dev.weir.tensor.DataType.INT8;

import dev.weir.runtime.Device;
import dev.weir.runtime.DeviceBuffer;
import dev.weir.runtime.MemoryStatistics;
import dev.weir.runtime.Stream;
import dev.weir.trace.Tracer;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * Replays a real model's allocations and frees on one stream, from CSV rows of {@code
 * action,id,bytes}.
 */
final class RecordedAllocations {
  private RecordedAllocations() {}

  static MemoryStatistics replay(Path file) throws IOException {
    List<String> rows = Files.readAllLines(file);
    try (Device device = Device.open(new DroppingDriver(), 0, new Tracer())) {
      Stream stream = device.stream("s");
      Map<String, DeviceBuffer> live = new HashMap<>();
      for (int line = 2; line <= rows.size(); line++) {
        String[] row = rows.get(line - 1).split(",", -1);
        DeviceBuffer freed = row[0].equals("free") ? live.remove(row[1]) : null;
        if (freed != null) {
          stream.free(freed);
        } else if (row[0].equals("alloc")) {
          live.put(row[1], stream.allocate("x", INT8, Long.parseLong(row[2])));
        } else {
          throw new IOException(
              file + ": line " + line + " neither allocates nor frees a live block");
        }
      }
      return device.memoryPool().statistics();
    }
  }
}
