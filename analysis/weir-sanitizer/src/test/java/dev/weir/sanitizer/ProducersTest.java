package dev.weir.sanitizer;

import static org.assertj.core.api.Assertions.assertThat;

import dev.weir.trace.file.TraceException;
import dev.weir.trace.producer.TraceProducer;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

/** The same trace gives the fixes and leaks that its producer's entry asks for. */
class ProducersTest {
  private static final String ALLOC = "{'op':'alloc','buffer':'x','bytes':8,'address':64}";

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          weir-java   | ': b.waitFor(a.record())'
          weir-opencl | ': put the event of `fill` in the wait list'
          weir-torch  | ': b.wait_stream(a)'
          other-tool  | ''
          """)
  void aStreamWaitsForAnother(String source, String code) throws TraceException {
    assertThat(fix(source, ALLOC, write("a", "fill"), write("b", "scale")))
        .isEqualTo("before trace line 4, make b wait for a" + code);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          weir-java   | ': a.waitFor(a.record())'
          weir-opencl | ': put the event of `fill` in the wait list, or enqueue a barrier'
          other-tool  | ''
          """)
  void anOutOfOrderStreamWaitsForItself(String source, String code) throws TraceException {
    String create = "{'op':'stream_create','stream':'a','kind':'unordered'}";
    assertThat(fix(source, create, ALLOC, write("a", "fill"), write("a", "scale")))
        .endsWith("make a wait for its own earlier commands, since it is out-of-order" + code);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          weir-java   | ': a.synchronize()'
          weir-opencl | ': clFinish it, or clWaitForEvents on the event of `fill`'
          weir-torch  | ': a.synchronize()'
          other-tool  | ''
          """)
  void theHostWaitsForAStream(String source, String code) throws TraceException {
    String read = "{'op':'host_access','reads':[{'buffer':'x'}]}";
    assertThat(fix(source, ALLOC, write("a", "fill"), read))
        .isEqualTo("before trace line 4, make the host wait for a" + code);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          weir-java   | 'so that its allocator waits: x.recordStream(a)'
          weir-opencl | 'make b wait for a: put the event of `fill` in the wait list'
          weir-torch  | 'so that its allocator waits: x.record_stream(a)'
          other-tool  | 'so that its allocator waits'
          """)
  void anEarlyFreeMayRecordTheStreamWhereTheApiCan(String source, String ending)
      throws TraceException {
    assertThat(fix(source, ALLOC, write("a", "fill"), "{'op':'free','buffer':'x','stream':'b'}"))
        .endsWith(ending);
  }

  @Test
  void onlyPyTorchIsFirstToldToRecordTheStreamOfReusedMemory() throws TraceException {
    String[] reuse = {
      ALLOC,
      write("a", "fill"),
      "{'op':'free','buffer':'x','stream':'b','cached':true}",
      ALLOC,
      write("b", "scale")
    };
    assertThat(fix("weir-torch", reuse))
        .isEqualTo(
            "before x is freed at trace line 4, tell the allocator of its use on a: x.record_stream(a); or before trace line 6, make b wait for a: b.wait_stream(a)");
    assertThat(fix("weir-java", reuse))
        .isEqualTo("before trace line 6, make b wait for a: b.waitFor(a.record())");
  }

  @Test
  void aCollectiveThatIsTracedAsALaunchIsAwaitedWithoutNamingItsStream() throws TraceException {
    String launch = write("nccl", "c10d.allreduce_");
    assertThat(fix("weir-torch", ALLOC, launch, write("b", "scale")))
        .endsWith("wait for `c10d.allreduce_` to finish: work.wait()");
    assertThat(fix("weir-torch", ALLOC, write("a", "fill"), launch))
        .endsWith("make the current stream wait for a: torch.cuda.current_stream().wait_stream(a)");
    assertThat(fix("weir-java", ALLOC, launch, write("b", "scale")))
        .endsWith("make b wait for nccl: b.waitFor(nccl.record())");
    String collective = "{'op':'collective','kind':'barrier'}";
    assertThat(fix("weir-torch", ALLOC, collective, launch, write("b", "scale")))
        .endsWith("b.wait_stream(nccl)");
  }

  @ParameterizedTest
  @CsvSource({"com/acme/Blur.java:7, in LWJGL)", "Blur.kt:7, in LWJGL)", "blur.c:7, wait list"})
  void anOpenClFixIsWordedForTheLanguageOfItsLine(String site, String ending)
      throws TraceException {
    String later = "{'op':'launch','stream':'b','writes':[{'buffer':'x'}],'site':'" + site + "'}";
    assertThat(fix("weir-opencl", ALLOC, write("a", "fill"), later)).endsWith(ending);
  }

  @Test
  void twoStreamsOfOneNameAreNotOneVariable() throws TraceException {
    assertThat(fix("weir-java", ALLOC, write("lane", "fill"), write("lane#2", "scale")))
        .endsWith("make lane#2 wait for lane: <lane#2>.waitFor(<lane>.record())");
  }

  @Test
  void aNameThatLooksLikeAPlaceholderIsQuotedAsItIs() throws TraceException {
    assertThat(fix("weir-java", ALLOC, write("{laterStream}$1", "fill"), write("b", "scale")))
        .endsWith(": b.waitFor(<{laterStream}$1>.record())");
  }

  @ParameterizedTest
  @EnumSource
  void everyProducerButPyTorchLeaksWhatIsAliveAtExit(TraceProducer producer) throws TraceException {
    assertThat(findings(producer.source(), ALLOC, "{'op':'exit'}"))
        .extracting(Finding::kind)
        .isEqualTo(producer == TraceProducer.TORCH ? List.of() : List.of(FindingKind.LEAK));
  }

  private static String write(String stream, String name) {
    return "{'op':'launch','stream':'%s','name':'%s','writes':[{'buffer':'x'}]}"
        .formatted(stream, name);
  }

  private static String fix(String source, String... events) throws TraceException {
    return findings(source, events).getLast().fix();
  }

  private static List<Finding> findings(String source, String... events) throws TraceException {
    String trace =
        "{'op':'trace','version':1,'source':'" + source + "'}\n" + String.join("\n", events);
    return Traces.check(trace).findings();
  }
}
