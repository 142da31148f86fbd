package dev.weir.opencl;

import dev.weir.runtime.Kernel;
import dev.weir.runtime.spi.Region;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;

/**
 * Lets one launch take host buffers, which OpenCL does not let a kernel and the host use side by
 * side. They are copied to the device before it, and back after it. Arguments that overlap on the
 * host overlap on the device too.
 */
final class Staging implements AutoCloseable {
  /** Host addresses, and their stand-in. */
  private record Stage(long first, long end, ClMemory memory) {}

  private final ClContext context;
  private final long queue;
  private final List<Stage> stages = new ArrayList<>();

  Staging(ClContext context, long queue) {
    this.context = context;
    this.queue = queue;
  }

  /** The arguments, with device memory in place of the host's. */
  List<Object> bringIn(List<Object> arguments) {
    List<Region> regions =
        arguments.stream()
            .filter(Staging::isOnHost)
            .map(Region.class::cast)
            .sorted(Comparator.comparingLong(Staging::address))
            .toList();
    for (int i = 0; i < regions.size(); ) {
      long first = address(regions.get(i));
      long end = first;
      do {
        end = Math.max(end, address(regions.get(i)) + regions.get(i).bytes());
      } while (++i < regions.size() && address(regions.get(i)) < end);
      stages.add(new Stage(first, end, ClMemory.allocate(context, end - first, () -> {})));
      Cl.WRITE.call(queue, stages.getLast().memory.whole, 0, 0, end - first, first, 0, 0, 0);
    }
    return arguments.stream().map(each -> isOnHost(each) ? standIn((Region) each) : each).toList();
  }

  void bringBack(List<Kernel.Parameter> parameters, List<Object> arguments) {
    for (int i = 0; i < arguments.size(); i++) {
      if (parameters.get(i).role().writes() && isOnHost(arguments.get(i))) {
        Region host = (Region) arguments.get(i);
        Region device = standIn(host);
        Cl.READ.call(
            queue,
            ((ClMemory) device.memory()).whole,
            0,
            device.offset(),
            host.bytes(),
            address(host),
            0,
            0,
            0);
      }
    }
  }

  /** OpenCL keeps a buffer until the commands that use it have run. */
  @Override
  public void close() {
    stages.forEach(stage -> stage.memory.close());
  }

  private Region standIn(Region host) {
    long address = address(host);
    Stage stage =
        stages.stream()
            .filter(each -> each.first <= address && address < each.end)
            .findFirst()
            .orElseThrow();
    return new Region(stage.memory, address - stage.first, host.bytes(), host.name());
  }

  private static boolean isOnHost(Object argument) {
    return argument instanceof Region region
        && region.bytes() > 0
        && region.memory() instanceof PinnedMemory;
  }

  private static long address(Region region) {
    return PinnedMemory.bytesOf(region).address();
  }
}
