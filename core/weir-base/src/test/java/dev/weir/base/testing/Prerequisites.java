package dev.weir.base.testing;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import java.nio.file.Files;
import java.nio.file.Path;

/** Skips a test that cannot run here, with the reason. Under {@code CI=true} it fails instead. */
public final class Prerequisites {
  private Prerequisites() {}

  public static void require(boolean present, String reason) {
    assertThat(present || !"true".equals(System.getenv("CI"))).as(reason).isTrue();
    assumeTrue(present, reason);
  }

  public static void requireFile(String file) {
    require(Files.exists(Path.of(file)), file + " is not installed");
  }
}
