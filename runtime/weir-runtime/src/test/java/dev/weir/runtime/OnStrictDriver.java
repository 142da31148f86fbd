package dev.weir.runtime;

import static org.assertj.core.api.Assertions.assertThat;

import dev.weir.runtime.spi.Driver;
import dev.weir.trace.TraceEvent;
import java.util.List;
import org.junit.jupiter.api.Timeout;

/** Also fails a test that leaves any of the driver's objects open, or closes one twice. */
@Timeout(value = 60, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
abstract class OnStrictDriver extends OnCpu {
  static final int KIB = 1 << 10;
  static final int MIB = 1 << 20;

  final StrictDriver strict;

  OnStrictDriver() {
    this(new StrictDriver());
  }

  OnStrictDriver(StrictDriver strict) {
    this.strict = strict;
  }

  @Override
  protected Driver driver() {
    return strict;
  }

  @Override
  protected void afterClose() {
    assertThat(strict.violations).isEmpty();
    assertThat(strict.live()).isEmpty();
  }

  final <E extends TraceEvent> List<E> traced(Class<E> type) {
    return List.copyOf(events).stream().filter(type::isInstance).map(type::cast).toList();
  }

  final long address(Buffer buffer) {
    return buffer.nativeHandle().address();
  }
}
