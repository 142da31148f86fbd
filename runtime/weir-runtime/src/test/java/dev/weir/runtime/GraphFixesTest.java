package dev.weir.runtime;

import static dev.weir.runtime.conformance.CallStacks.thisLine;
import static dev.weir.tensor.DataType.INT32;
import static org.assertj.core.api.Assertions.assertThat;

import dev.weir.sanitizer.Finding;
import dev.weir.sanitizer.Sanitizer;
import dev.weir.trace.Origin;
import dev.weir.trace.TraceEvent;
import dev.weir.trace.Tracer;
import java.util.List;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The fix of a finding about a graph's command is one that the program can make. */
class GraphFixesTest {
  private final Sanitizer sanitizer = new Sanitizer();
  private Device device;
  private Model model;
  private Stream main;
  private Stream side;
  private Stream other;
  private DeviceBuffer x;

  @BeforeEach
  void open() {
    var tracer = new Tracer();
    tracer.subscribe("sanitizer", TraceEvent.class, sanitizer);
    tracer.emit(new TraceEvent.Header(TraceEvent.VERSION, "weir-java", null, null, Origin.NONE));
    device = Device.open("cpu", tracer);
    model = device.model("m");
    main = model.stream("main");
    side = model.stream("side");
    other = model.stream("other");
    x = model.value("x", INT32, 1);
  }

  @AfterEach
  void close() {
    device.close();
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void aWaitForOutsideWorkGoesBeforeTheReplay(boolean onSideBranch) {
    Graph graph = forked(() -> (onSideBranch ? side : main).fill(x, 1));
    other.fill(x, 2);
    int line = thisLine() + 1;
    main.replay(graph);

    assertThat(fix())
        .endsWith(":" + line + ", make main wait for other: main.waitFor(other.record())");
  }

  @Test
  void laterWorkWaitsForTheStreamOfTheReplay() {
    main.replay(forked(() -> side.fill(x, 1)));
    int line = thisLine() + 1;
    other.fill(x, 2);

    assertThat(fix())
        .endsWith(":" + line + ", make other wait for main: other.waitFor(main.record())");
  }

  @Test
  void aWaitBetweenBranchesGoesInsideTheCapture() {
    int line = thisLine() + 5;
    main.replay(
        forked(
            () -> {
              side.fill(x, 1);
              main.fill(x, 2);
            }));

    assertThat(fix()).contains(":" + line + ", inside the capture, make the stream of");
  }

  @Test
  void aFreeAfterTheReplayIsTheProgramsOwn() {
    DeviceBuffer y = main.allocate("y", INT32, 1);
    other.waitFor(main.record());
    other.fill(y, 1);
    main.replay(forked(() -> main.fill(x, 1)));
    main.free(y);

    assertThat(fix()).contains("main.waitFor(other.record())").endsWith("y.recordStream(other)");
  }

  private Graph forked(Runnable work) {
    return model.capture(
        "g",
        main,
        () -> {
          side.waitFor(main.record());
          work.run();
          main.waitFor(side.record());
        });
  }

  private String fix() {
    device.close();
    List<Finding> findings = sanitizer.finish().findings();
    assertThat(findings).hasSize(1);
    return findings.getFirst().fix();
  }
}
