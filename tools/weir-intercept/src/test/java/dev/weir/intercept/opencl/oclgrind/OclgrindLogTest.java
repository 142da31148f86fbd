package dev.weir.intercept.opencl.oclgrind;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;

class OclgrindLogTest {
  @Test
  void reportsPastTheLimitAreCountedInAWarning() {
    var log = new OclgrindLog();
    for (int i = 0; i < OclgrindLog.MAX_REPORTS + 2; i++) {
      log.accept("Invalid read of size 4");
    }

    assertThat(log.finish().getLast().message()).contains("2 more reports after the first 100000");
  }
}
