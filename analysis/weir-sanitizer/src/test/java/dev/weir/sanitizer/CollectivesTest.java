package dev.weir.sanitizer;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.weir.trace.Severity;
import dev.weir.trace.file.TraceException;
import java.util.List;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** What a collective accesses, when it is complete, and how its fix is worded. */
class CollectivesTest {
  private static final String START =
      """
      {'op':'trace','version':1,'source':'weir-torch'}
      {'op':'stream_create','stream':'main','kind':'default'}
      {'op':'alloc','buffer':'x','bytes':8,'address':64}
      {'op':'alloc','buffer':'y','bytes':8,'address':128}
      """;

  private static final String NCCL = "'backend':'nccl','caller':'main','stream':'own'";
  private static final String GLOO = "'backend':'gloo','caller':'main','stream':'own'";
  private static final String HOST = "'backend':'gloo'";
  private static final String WORK = ",'signals':'e','handle':'work'";

  @ParameterizedTest
  @CsvSource({
    // The input is x, the output is y, and the root or the peer is rank 0.
    "all-reduce, 1, x, y",
    "all-gather, 1, x, y",
    "reduce-scatter, 1, x, y",
    "all-to-all, 1, x, y",
    "other, 1, x, y",
    "broadcast, 0, x, ''",
    "broadcast, 1, '', y",
    "reduce, 0, x, y",
    "reduce, 1, x, ''",
    "gather, 0, x, y",
    "gather, 1, x, ''",
    "scatter, 0, x, y",
    "scatter, 1, '', y",
    "send, 1, x, ''",
    "receive, 1, '', y",
    "barrier, 1, '', ''"
  })
  void theKindAndTheRankDecideTheAccesses(String kind, int rank, String read, String written)
      throws TraceException {
    String call =
        "{'op':'collective','kind':'%s','group':'g','rank':%s,'peer':0,%s,'inputs':[{'buffer':'x'}],'outputs':[{'buffer':'y'}]}"
            .formatted(kind, rank, NCCL + WORK);
    List<Finding> races = findings(call, write("main", "x"), write("main", "y"));
    assertThat(buffersWith("read", races)).isEqualTo(read);
    assertThat(buffersWith("write", races)).isEqualTo(written);
  }

  @Test
  void glooMayWriteAReductionAwayFromItsRoot() throws TraceException {
    String reduce = collective("reduce", HOST + WORK + ",'peer':0", "x");
    assertThat(findings(reduce, "{'op':'host_access','reads':[{'buffer':'x'}]}"))
        .extracting(Finding::severity)
        .containsExactly(Severity.WARNING);
  }

  @ParameterizedTest
  @CsvSource({
    // Each call is made on `waiter`. The last column has the streams that may then use the result.
    "nccl, wait, waiter",
    "nccl, stream-wait, waiter",
    "nccl, blocking-wait, waiter main other",
    "nccl, poll, waiter main other",
    "nccl, get-future, ''",
    "nccl, future-wait, ''",
    "hccl, future-wait, waiter",
    "gloo, wait, waiter main",
    "gloo, blocking-wait, waiter main",
    "gloo, poll, main",
    "gloo, future-wait, main",
    "gloo, get-future, ''",
    "host, wait, waiter main other",
    "host, poll, waiter main other",
    "host, future-wait, waiter main other",
    "host, stream-wait, waiter",
    "host, get-future, ''"
  })
  void theBackendAndTheCallDecideWhoHasWaited(String backend, String call, String ordered)
      throws TraceException {
    String fields = backend.equals("host") ? HOST : NCCL.replace("nccl", backend);
    for (String stream : List.of("waiter", "main", "other")) {
      assertThat(findings(allReduce(fields + WORK), call(call, "waiter"), write(stream, "x")))
          .as(stream)
          .hasSize(ordered.contains(stream) ? 0 : 1);
    }
  }

  @Test
  void glooHasReadItsInputsWhenItIsComplete() throws TraceException {
    String send = collective("broadcast", GLOO + WORK + ",'peer':1", "x");
    assertThat(findings(send, write("other", "x"))).hasSize(1);
    assertThat(findings(send, call("poll", "main"), write("other", "x"))).isEmpty();
  }

  @Test
  void aStagedCollectiveDoesNotCompleteALaterOneOnItsStream() throws TraceException {
    String later = collective("broadcast", GLOO + ",'signals':'later','peer':1", "y");
    assertThat(findings(allReduce(GLOO + WORK), later, call("wait", "main"), write("main", "y")))
        .extracting(Finding::buffer)
        .containsExactly("y");
  }

  @Test
  void aSynchronousCallWaitsBeforeItReturns() throws TraceException {
    assertThat(findings(allReduce(HOST), write("other", "x"))).isEmpty();
    assertThat(findings(allReduce(GLOO), write("main", "x"))).isEmpty();
    assertThat(fix(allReduce(GLOO), write("other", "x"))).endsWith("other.wait_stream(main)");
    assertThat(fix(allReduce(NCCL.replace("own", "main")), write("other", "x")))
        .endsWith("other.wait_stream(main)");
  }

  @Test
  void ncclRunsTheCollectivesOfAGroupInOrder() throws TraceException {
    String barrier = collective("barrier", NCCL.replace("own", "main"), "y");
    assertThat(findings(allReduce(NCCL + WORK), barrier, write("other", "x"))).isEmpty();
    assertThat(findings(allReduce(NCCL + WORK), inAnotherGroup(barrier), write("main", "x")))
        .hasSize(1);
    assertThat(findings(collective("receive", NCCL + WORK, "x"), barrier, write("main", "x")))
        .hasSize(1);
  }

  @Test
  void gloosBarrierWaitsForTheCollectivesOfItsGroup() throws TraceException {
    String barrier = collective("barrier", HOST, "y");
    assertThat(findings(allReduce(HOST + WORK), barrier, write("other", "x"))).isEmpty();
    assertThat(findings(allReduce(GLOO + WORK), barrier, write("main", "x"))).isEmpty();
    assertThat(findings(allReduce(GLOO + WORK), barrier, write("other", "x"))).hasSize(1);
    assertThat(findings(allReduce(HOST + WORK), inAnotherGroup(barrier), write("main", "x")))
        .hasSize(1);
    assertThat(findings(collective("receive", HOST + WORK, "x"), barrier, write("main", "x")))
        .hasSize(1);
  }

  @Test
  void aDeviceSyncCompletesAnUnseenStreamButNotTheHostsCollectives() throws TraceException {
    String sync = "{'op':'device_sync','device':0}";
    String unseen = allReduce("'caller':'main'" + WORK);
    assertThat(findings(write("main", "x"), unseen, write("main", "x"))).hasSize(1);
    assertThat(findings(write("main", "x"), unseen, sync, write("main", "x"))).isEmpty();
    assertThat(findings(allReduce(HOST + WORK), sync, write("main", "x"))).hasSize(1);
  }

  @Test
  void aLibraryKeepsTheBuffersOnlyOfItsOwnStream() throws TraceException {
    String free = "{'op':'free','buffer':'x','stream':'other'}";
    assertThat(findings(allReduce(NCCL + WORK), free)).isEmpty();
    assertThat(findings(allReduce(NCCL.replace("own", "main")), free))
        .extracting(Finding::kind)
        .containsExactly(FindingKind.EARLY_FREE);
  }

  @Test
  void aFindingQuotesTheCollectivesLineNameAndStream() throws TraceException {
    assertThat(findings(allReduce(NCCL + WORK), write("main", "x")).getFirst().other())
        .isEqualTo(new Call("write", 5, 5, "all-reduce", "own", List.of()));
  }

  @Test
  void theFixWaitsOnWhatTheProgramHolds() throws TraceException {
    String use = write("main", "x");
    assertThat(fix(allReduce(NCCL + WORK), use))
        .isEqualTo("before trace line 6, wait for `all-reduce` to finish: work.wait()");
    assertThat(fix(allReduce(HOST + WORK), "{'op':'host_access','reads':[{'buffer':'x'}]}"))
        .endsWith(": work.wait()");
    assertThat(fix(allReduce(NCCL + WORK), call("get-future", "main"), use))
        .endsWith(": future.wait()");
    assertThat(fix(allReduce(GLOO + WORK), call("get-future", "main"), write("side", "x")))
        .endsWith(": work.wait()");
    assertThat(fix(allReduce(NCCL + ",'signals':'e','handle':'tensor'"), use))
        .endsWith(": wait_tensor(result)");
    assertThat(fix(allReduce(NCCL + ",'signals':'e'"), use)).endsWith(": torch.cuda.synchronize()");
  }

  @Test
  void aLineThatAlsoWaitsKeepsNoWork() throws TraceException {
    String receive = collective("receive", NCCL + WORK + ",'site':'a.py:1'", "x");
    String wait = "{'op':'work_call','event':'e','kind':'wait','stream':'main','site':'a.py:%s'}";
    assertThat(fix(receive, wait.formatted(1), write("side", "x")))
        .endsWith("side.wait_stream(main)");
    assertThat(fix(receive, wait.formatted(2), write("side", "x"))).endsWith("work.wait()");
  }

  @Test
  void aCollectiveWaitsThroughItsCaller() throws TraceException {
    assertThat(fix(write("side", "x"), allReduce(NCCL + WORK)))
        .endsWith("make main wait for side: main.wait_stream(side)");
    assertThat(fix(write("side", "x"), allReduce(HOST + WORK))).endsWith(": side.synchronize()");
  }

  @Test
  void noFixNamesACallbacksStream() throws TraceException {
    String callback =
        String.join("\n", owner("pool", "callback"), write("pool", "x"), owner("pool", "program"));
    assertThat(fix(callback, write("main", "x"))).endsWith("to finish: future.wait()");
    assertThat(fix(callback, "{'op':'free','buffer':'x','stream':'main'}"))
        .endsWith("to finish: future.wait()");
    assertThat(fix(callback, "{'op':'host_access','reads':[{'buffer':'x'}]}"))
        .endsWith(": torch.cuda.synchronize()");
    assertThat(fix(write("side", "x"), callback))
        .endsWith(": torch.cuda.current_stream().wait_stream(side)");
    assertThat(fix(callback, write("side", "y"), "{'op':'free','buffer':'y','stream':'pool'}"))
        .doesNotContain("pool")
        .endsWith("y.record_stream(side)");
  }

  @Test
  void aStreamThatServedACallbackIsThenTheProgramsAgain() throws TraceException {
    assertThat(
            fix(
                owner("pool", "callback"),
                write("pool", "y"),
                owner("pool", "program"),
                write("pool", "x"),
                write("main", "x")))
        .endsWith("main.wait_stream(pool)");
  }

  @Test
  void noFixNamesALibrarysStream() throws TraceException {
    String owned = owner("fsdp", "library");
    assertThat(fix(owned, write("fsdp", "x"), write("main", "x")))
        .endsWith("which is on a library's own stream: torch.cuda.synchronize()");
    assertThat(fix(owned, write("side", "x"), write("fsdp", "x"))).endsWith(": side.synchronize()");
    assertThat(fix(owned, allReduce(NCCL.replace("main", "fsdp") + WORK), write("main", "x")))
        .endsWith(": torch.cuda.synchronize()");
  }

  @Test
  void noFixNamesAGraphsBranch() throws TraceException {
    String branch = "{'op':'stream_owner','stream':'%s','owner':'graph','caller':'main'}";
    String graph = branch.formatted("left") + "\n" + branch.formatted("right");
    for (String[] streams :
        new String[][] {{"left", "right"}, {"left", "main"}, {"main", "right"}}) {
      assertThat(fix(graph, write(streams[0], "x"), write(streams[1], "x")))
          .endsWith("inside the capture, make the stream of `fill x` wait for that of `fill x`");
    }
    assertThat(fix(graph, write("left", "x"), write("side", "x")))
        .endsWith(": side.wait_stream(main)");
    assertThat(fix(graph, write("side", "x"), write("left", "x")))
        .endsWith(": main.wait_stream(side)");
    assertThatThrownBy(() -> findings(owner("left", "graph"))).hasMessageContaining("`caller`");
  }

  @Test
  void theStreamsOfTheHostsCollectivesAreNotLeaks() throws TraceException {
    assertThat(
            Traces.check("{'op':'collective','kind':'barrier','group':0,'rank':0}\n{'op':'exit'}")
                .findings())
        .isEmpty();
  }

  @Test
  void aRootedCollectiveNeedsItsRoot() {
    assertThatThrownBy(() -> findings(collective("broadcast", HOST, "x")))
        .hasMessageContaining("a broadcast needs `rank`, and its root's rank in `peer`");
  }

  @Test
  void aCollectiveOnAStreamNeedsItsCaller() {
    assertThatThrownBy(() -> findings(allReduce("'stream':'main'")))
        .hasMessageContaining("needs its caller's current stream in `caller`");
  }

  private static String allReduce(String fields) {
    return collective("all-reduce", fields, "x");
  }

  /** A collective of rank 1 that works in place. */
  private static String collective(String kind, String fields, String buffer) {
    return "{'op':'collective','kind':'%1$s','name':'%1$s','group':'g','rank':1,%2$s,'inputs':[{'buffer':'%3$s'}],'outputs':[{'buffer':'%3$s'}]}"
        .formatted(kind, fields, buffer);
  }

  private static String inAnotherGroup(String collective) {
    return collective.replace("'g'", "'h'");
  }

  private static String call(String kind, String stream) {
    return "{'op':'work_call','event':'e','kind':'%s','stream':'%s'}".formatted(kind, stream);
  }

  private static String owner(String stream, String owner) {
    return "{'op':'stream_owner','stream':'%s','owner':'%s'}".formatted(stream, owner);
  }

  private static String write(String stream, String buffer) {
    return "{'op':'launch','stream':'%1$s','name':'fill %2$s','writes':[{'buffer':'%2$s'}]}"
        .formatted(stream, buffer);
  }

  private static String buffersWith(String action, List<Finding> races) {
    return races.stream()
        .filter(race -> race.other().action().equals(action))
        .map(Finding::buffer)
        .collect(Collectors.joining(" "));
  }

  private static String fix(String... events) throws TraceException {
    return findings(events).getLast().fix();
  }

  private static List<Finding> findings(String... events) throws TraceException {
    return Traces.check(START + String.join("\n", events)).findings();
  }
}
