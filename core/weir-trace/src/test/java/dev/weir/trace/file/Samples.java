package dev.weir.trace.file;

import dev.weir.trace.Access;
import dev.weir.trace.AccessList;
import dev.weir.trace.ComparedElement;
import dev.weir.trace.Fault;
import dev.weir.trace.NonFiniteCause;
import dev.weir.trace.OperatorCall;
import dev.weir.trace.Origin;
import dev.weir.trace.RankEvent;
import dev.weir.trace.Severity;
import dev.weir.trace.Space;
import dev.weir.trace.StreamKind;
import dev.weir.trace.StridedAccess;
import dev.weir.trace.TraceEvent;
import dev.weir.trace.ValueRange;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.util.ArrayList;
import java.util.List;
import java.util.OptionalLong;

/** Every type of event, with its optional fields both present and absent. */
final class Samples {
  private static final Origin NONE = Origin.NONE;
  private static final Origin FULL =
      new Origin(List.of("a/B.java:1", "some/longer/folder/name/Main.java:22"), "main", 12_345);

  static final List<TraceEvent> EVENTS =
      List.of(
          new TraceEvent.Header(1, "test", 3, 4242L, NONE),
          new TraceEvent.StreamCreate("s", 0, StreamKind.INDEPENDENT, null, NONE),
          new TraceEvent.StreamCreate("7", 2, StreamKind.UNORDERED, "m", FULL),
          new TraceEvent.StreamDestroy("s", Origin.at("A.java:1")),
          new TraceEvent.EventCreate("e", "m", NONE),
          new TraceEvent.EventDestroy("e", NONE),
          new TraceEvent.EventRecord("e", "s", NONE),
          new TraceEvent.EventWait("", "s", NONE),
          new TraceEvent.StreamSync("s", NONE),
          new TraceEvent.EventSync("e", NONE),
          new TraceEvent.DeviceSync(null, NONE),
          new TraceEvent.DeviceSync(0, NONE),
          new TraceEvent.Alloc("x", 0, null, OptionalLong.empty(), Space.DEVICE, 0, null, NONE),
          new TraceEvent.Alloc("x", 16, "s", OptionalLong.of(-16), Space.HOST, 1, "m", FULL),
          new TraceEvent.Free("x", null, false, false, NONE),
          new TraceEvent.Free("x", "s", true, true, NONE),
          new TraceEvent.Reclaim(65_536, 8, Space.HOST, 0, NONE),
          new TraceEvent.RecordStream("x", "s", NONE),
          new TraceEvent.EraseStream("x", "s", NONE),
          new TraceEvent.Handover("x", "s", NONE),
          new TraceEvent.CallbackReached("e", "s", "log", false, NONE),
          new TraceEvent.CallbackReached("7", "s", "wake", true, FULL),
          new TraceEvent.Pool("x", "7", NONE),
          new TraceEvent.UnseenAlloc("x", NONE),
          new TraceEvent.Uninitialized("x", NONE),
          new TraceEvent.Initialized("x", NONE),
          new TraceEvent.WillRead(List.of(Access.of("x", 4, 8)), true, NONE),
          new TraceEvent.Capture("g", "x", false, NONE),
          new TraceEvent.Capture("7", "x", true, FULL),
          new TraceEvent.GraphDestroy("g", NONE),
          new TraceEvent.OrderLost(NONE),
          new TraceEvent.CurrentTest(null, List.of(), NONE),
          new TraceEvent.CurrentTest("BlurTest.races", List.of("race", "leak"), NONE),
          new TraceEvent.Launch("s", null, List.of(), List.of(), List.of(), null, NONE),
          new TraceEvent.Launch(
              "s",
              "k",
              List.of(Access.of("x"), Access.of("y", 4, 0)),
              AccessList.of(
                  List.of(
                      StridedAccess.of(new Access("z", 1, 2, true)),
                      new StridedAccess("z", 8, 2, List.of(2L, 3L), List.of(64L, 4L), false))),
              List.of("a", "b"),
              "c",
              FULL),
          new TraceEvent.HostAccess(
              "line\nbreak \"quoted\" \\ é 😀", List.of(Access.of("x")), List.of(), NONE),
          new TraceEvent.Collective(
              TraceEvent.Collective.Kind.BARRIER,
              null,
              null,
              null,
              null,
              null,
              null,
              null,
              List.of(),
              List.of(),
              null,
              TraceEvent.Collective.Handle.NONE,
              NONE),
          new TraceEvent.Collective(
              TraceEvent.Collective.Kind.GATHER,
              "k",
              "nccl",
              "world",
              1,
              2,
              "s",
              "7",
              List.of(Access.of("x")),
              List.of(Access.of("y", 4, 8)),
              "e",
              TraceEvent.Collective.Handle.WORK,
              FULL),
          new TraceEvent.WorkCall("e", TraceEvent.WorkCall.Kind.BLOCKING_WAIT, "s", NONE),
          new TraceEvent.WorkCall("e", TraceEvent.WorkCall.Kind.POLL, null, NONE),
          new RankEvent.GroupJoin("0", null, 0, List.of(0), null, null, 1, NONE),
          new RankEvent.GroupJoin("7", "job", 2, List.of(4, 2), "nccl", "mesh_tp", 90, FULL),
          new RankEvent.CollectiveEnter(
              1,
              "0",
              0,
              RankEvent.CollectiveEnter.Kind.CREATE_GROUP,
              null,
              null,
              null,
              null,
              0,
              List.of(),
              List.of(),
              List.of(),
              List.of(),
              List.of(),
              NONE),
          new RankEvent.CollectiveEnter(
              9,
              "7",
              91,
              RankEvent.CollectiveEnter.Kind.ALL_TO_ALL,
              "all_to_all_single",
              "layers.0",
              "sum",
              4,
              5,
              List.of(new RankEvent.Operand("float32", List.of(3L, 2L))),
              List.of(new RankEvent.Operand("int64", List.of()), new RankEvent.Operand(null, null)),
              List.of(2L, 4L),
              List.of(0L, 1L),
              List.of(8L),
              FULL),
          new RankEvent.CollectivePeer(3, 0, NONE),
          new RankEvent.CollectiveFail(3, "connection closed", false, NONE),
          new RankEvent.CollectiveFail(3, "invalid root", true, FULL),
          new RankEvent.Stall(
              List.of(
                  new RankEvent.ThreadState("main", FULL.site(), List.of(8L, 9L), true, false),
                  new RankEvent.ThreadState(null, List.of(), List.of(), false, true)),
              NONE),
          new RankEvent.Resume(NONE),
          new RankEvent.GroupLeave("7", RankEvent.GroupLeave.Kind.DESTROYED, NONE),
          new TraceEvent.StreamOwner("s", TraceEvent.StreamOwner.Kind.CALLBACK, null, NONE),
          new TraceEvent.StreamOwner("s", TraceEvent.StreamOwner.Kind.GRAPH, "t", NONE),
          new TraceEvent.Label("x", "layers.0.weight", NONE),
          new TraceEvent.KernelStart("k", "s", NONE),
          new TraceEvent.KernelFinish("k", null, NONE),
          new TraceEvent.Report(Fault.READ_ONLY_WRITE, Severity.ERROR, "oops", "x", NONE),
          new TraceEvent.NonFinite(
              TraceEvent.NonFinite.Use.SCALER,
              "weight",
              List.of(
                  new NonFiniteCause(
                      NonFiniteCause.Kind.COMPUTED,
                      new OperatorCall(
                          "mul",
                          "blocks.0",
                          37L,
                          OperatorCall.Phase.BACKWARD,
                          "PowBackward0",
                          List.of("a.py:1", "b.py:2"),
                          List.of(new ValueRange("self", "float16", List.of(8L), -0.5, 1 / 0.0)),
                          List.of(new ValueRange(null, null, List.of(), Double.NaN, Double.NaN))),
                      true,
                      List.of(
                          new NonFiniteCause(
                              NonFiniteCause.Kind.EXTERNAL,
                              new OperatorCall(
                                  "copy_", null, null, null, null, List.of(), List.of(), List.of()),
                              false,
                              List.of())))),
              3,
              0.25,
              FULL),
          new TraceEvent.Recomputed(
              new OperatorCall(
                  "mm",
                  "",
                  2L,
                  OperatorCall.Phase.FORWARD,
                  null,
                  FULL.site(),
                  List.of(),
                  List.of(ValueRange.unmeasured("result 0", "float32", List.of(4L, 2L)))),
              TraceEvent.Recomputed.Arithmetic.SUM,
              List.of(
                  new ComparedElement(
                      0, List.of(3L, 1L), Double.NaN, 0.25, 1 / 0.0, 1e-30, 17, 1, "tfloat32"),
                  new ComparedElement(0, List.of(), 3, 4, 1, 0, 1, 0, null)),
              true,
              FULL),
          new TraceEvent.NotRecomputed("_linalg_svd", "no reference", NONE),
          new TraceEvent.Checked(TraceEvent.Checked.Kind.NUMERICS, 12, NONE),
          new TraceEvent.ModelCreate("m", NONE),
          new TraceEvent.ModelDestroy("m", NONE),
          new TraceEvent.Exit(NONE));

  private Samples() {}

  static byte[] write(List<TraceEvent> events) throws IOException {
    var bytes = new ByteArrayOutputStream();
    try (var writer = new TraceWriter(bytes)) {
      for (TraceEvent event : events) {
        writer.write(event);
      }
    }
    return bytes.toByteArray();
  }

  static List<TraceEvent> readAll(TraceReader reader) throws TraceException {
    var events = new ArrayList<TraceEvent>();
    for (TraceEvent event = reader.next(); event != null; event = reader.next()) {
      events.add(event);
    }
    return events;
  }

  static List<TraceEvent> readAll(InputStream in) throws TraceException {
    return readAll(new TraceReader(in, "t.jsonl"));
  }
}
