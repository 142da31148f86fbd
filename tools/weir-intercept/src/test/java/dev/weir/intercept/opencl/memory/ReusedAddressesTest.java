package dev.weir.intercept.opencl.memory;

import static org.assertj.core.api.Assertions.assertThat;

import dev.weir.intercept.translate.StridedRegion;
import dev.weir.intercept.translate.TraceBuilder;
import dev.weir.trace.AccessList;
import dev.weir.trace.StridedAccess;
import dev.weir.trace.TraceEvent;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;

class ReusedAddressesTest {
  private final List<TraceEvent> events = new ArrayList<>();
  private final ReusedAddresses addresses = new ReusedAddresses(new TraceBuilder(events::add), "h");

  @Test
  void aRectangleIsCutExactlyAtTheEndsOfAFreedBlock() {
    addresses.add(12, 102);
    assertThat(runsOf(new StridedRegion(0, 4, 3, 10, 2, 100)))
        .containsExactly(
            "h 0+4",
            "h 10+2",
            "h#2 12+2",
            "h#2 20+4",
            "h#2 100+2",
            "h 102+2",
            "h 110+4",
            "h 120+4");
  }

  @Test
  void aBufferIsFreedWithItsLastAddress() {
    addresses.add(0, 30);
    assertThat(runsOf(StridedRegion.range(0, 30))).containsExactly("h#2 0+30");
    addresses.add(10, 20);
    addresses.add(0, 10);
    assertThat(runsOf(StridedRegion.range(15, 10))).containsExactly("h#3 15+5", "h#2 20+5");
    assertThat(freed()).isEmpty();
    addresses.add(20, 40);
    assertThat(freed()).containsExactly("h#2");
    addresses.freeAll();
    assertThat(freed()).containsExactly("h#2", "h#3");
  }

  private List<String> runsOf(StridedRegion region) {
    var accesses = new ArrayList<StridedAccess>();
    addresses.addAccesses(region, false, accesses);
    return AccessList.of(accesses).stream()
        .map(run -> run.buffer() + " " + run.offset() + "+" + run.bytes())
        .toList();
  }

  private List<String> freed() {
    return events.stream()
        .filter(TraceEvent.Free.class::isInstance)
        .map(event -> ((TraceEvent.Free) event).buffer())
        .toList();
  }
}
