package dev.weir.base.process;

import static org.assertj.core.api.Assertions.assertThat;

import dev.weir.base.failure.FailureCollector;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;

/** This class is in one of Weir's packages but not in its jar, so it counts as the user's code. */
class CallSitesTest {
  private static final String FILE = "dev/weir/base/process/CallSitesTest.java:";

  @Test
  void theCallersLineIsNamedWithItsPackageFolder() {
    int line = new Throwable().getStackTrace()[0].getLineNumber();
    String caller = CallSites.callerLine();

    assertThat(caller).isEqualTo(FILE + (line + 1));
  }

  @Test
  void theFramesOfWeirAndTheJdkAreLeftOut() {
    var captured = new ArrayList<String>();
    Runnable capture = () -> captured.addAll(CallSites.capture());
    int line = new Throwable().getStackTrace()[0].getLineNumber();
    new FailureCollector().attemptEach(List.of(capture), Runnable::run);

    assertThat(captured).startsWith(FILE + (line - 1), FILE + (line + 1));
    assertThat(captured).noneMatch(frame -> frame.startsWith("org/junit/"));
  }

  @Test
  void aTestsCallStackHasNoFrameOfItsRunner() {
    assertThat(CallSites.capture()).isNotEmpty().noneMatch(frame -> frame.startsWith("org/"));
  }

  @Test
  void runnersAndProxiesAreKnownByName() {
    assertThat(
            List.of(
                "org.apache.maven.surefire.booter.ForkedBooter",
                "org.gradle.internal.dispatch.ReflectionDispatch",
                "worker.org.gradle.process.internal.worker.GradleWorkerMain",
                "com.acme.$Proxy7"))
        .allMatch(CallSites::isRunnerClass);
    assertThat(List.of("com.acme.Blur$Proxy", "org.gradle.sample.App", "Main"))
        .noneMatch(CallSites::isRunnerClass);
  }

  @Test
  void aDeepStackIsCutToItsInnermostFourFrames() {
    assertThat(captureAtDepth(10)).hasSize(4).allMatch(frame -> frame.startsWith(FILE));
  }

  private static List<String> captureAtDepth(int depth) {
    return depth == 0 ? CallSites.capture() : captureAtDepth(depth - 1);
  }
}
