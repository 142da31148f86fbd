package dev.weir.trace.producer;

import java.util.List;
import java.util.Set;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * The programs that write traces, and everything that Weir does differently for each.
 *
 * <p>A trace names its producer in the {@code source} of its header. The sanitizer and the tools
 * look the producer up here and read its properties, so a new hook needs one more entry in this
 * table and no change to them.
 */
public enum TraceProducer {
  /** Weir's Java runtime. */
  JAVA(
      "weir-java",
      Set.of(Trait.RELEASES_BEFORE_EXIT, Trait.ALWAYS_WRITES_EXIT),
      List.of(),
      FixTemplates.builder()
          .hostWait("{earlierStream}.synchronize()")
          .streamWait("{laterStream}.waitFor({earlierStream}.record())")
          .futureWait("{earlierStream}.completion().join()")
          .recordStream("{buffer}.recordStream({earlierStream})")
          .build()),

  /** The translation of a process's OpenCL calls that {@code weir run} makes. */
  OPENCL(
      "weir-opencl",
      Set.of(Trait.RELEASES_BEFORE_EXIT, Trait.ALWAYS_WRITES_EXIT),
      List.of(),
      FixTemplates.builder()
          .hostWait("clFinish it, or clWaitForEvents on the event of {earlierCommand}")
          .streamWait("put the event of {earlierCommand} in the wait list")
          .sameStreamWait(
              "put the event of {earlierCommand} in the wait list, or enqueue a barrier")
          .withoutRecordStream()
          .build()),

  /** The PyTorch hook. A Python program leaves what it still holds to the end of its process. */
  TORCH(
      "weir-torch",
      Set.of(Trait.ALWAYS_WRITES_EXIT),
      List.of("c10d.", "_c10d_functional."),
      FixTemplates.builder()
          .hostWait("{earlierStream}.synchronize()")
          .streamWait("{laterStream}.wait_stream({earlierStream})")
          .currentStreamWait("torch.cuda.current_stream().wait_stream({earlierStream})")
          .workWait("work.wait()")
          .futureWait("future.wait()")
          .tensorWait("wait_tensor(result)")
          .deviceWait("torch.cuda.synchronize()")
          .recordStream("{buffer}.record_stream({earlierStream})")
          .recordStreamOnReuse()
          .build()),

  /** Any other source, or none: a trace written by hand or by another tool. */
  UNKNOWN("", Set.of(Trait.RELEASES_BEFORE_EXIT), List.of(), FixTemplates.builder().build());

  /** OpenCL's fixes as a program on the JVM writes them, where each binding has its own types. */
  private static final FixTemplates OPENCL_FROM_JAVA =
      FixTemplates.builder()
          .hostWait("clFinish it, or clWaitForEvents on the event of {earlierCommand}")
          .streamWait(
              "put the event of {earlierCommand} in the wait list (a cl_event[] in JOCL, a PointerBuffer in LWJGL)")
          .sameStreamWait(
              "put the event of {earlierCommand} in the wait list (a cl_event[] in JOCL, a PointerBuffer in LWJGL), or enqueue a barrier")
          .withoutRecordStream()
          .build();

  private static final Pattern JVM_FRAME = Pattern.compile(".*\\.(java|kt|scala|groovy|clj):\\d+");

  /** The yes-or-no properties of a producer. Each has an accessor that describes it. */
  private enum Trait {
    RELEASES_BEFORE_EXIT,
    ALWAYS_WRITES_EXIT
  }

  private final String source;

  @SuppressWarnings("ImmutableEnumChecker") // From Set.of.
  private final Set<Trait> traits;

  @SuppressWarnings("ImmutableEnumChecker") // From List.of.
  private final List<String> collectivePrefixes;

  @SuppressWarnings("ImmutableEnumChecker") // A record of strings and booleans.
  private final FixTemplates fixes;

  TraceProducer(
      String source, Set<Trait> traits, List<String> collectivePrefixes, FixTemplates fixes) {
    this.source = source;
    this.traits = traits;
    this.collectivePrefixes = collectivePrefixes;
    this.fixes = fixes;
  }

  /** The producer that a header's {@code source} names, or {@link #UNKNOWN}. */
  public static TraceProducer of(@Nullable String source) {
    for (TraceProducer producer : values()) {
      if (producer.source.equals(source)) {
        return producer;
      }
    }
    return UNKNOWN;
  }

  /** The {@code source} in the header of its traces. */
  public String source() {
    return source;
  }

  /** Whether its programs should release everything, so that what is alive at exit is a leak. */
  public boolean releasesBeforeExit() {
    return traits.contains(Trait.RELEASES_BEFORE_EXIT);
  }

  /** Whether it ends every trace with {@code exit}, so that one without was killed or crashed. */
  public boolean alwaysWritesExit() {
    return traits.contains(Trait.ALWAYS_WRITES_EXIT);
  }

  /** Whether a command has the name of a collective. Version 0.1.0 traced those as launches. */
  public boolean namesCollective(@Nullable String commandName) {
    return commandName != null && collectivePrefixes.stream().anyMatch(commandName::startsWith);
  }

  /** How a fix is written in the API that its programs use. */
  public FixTemplates fixes() {
    return fixes;
  }

  /** The same, in the language of a call stack, for an API that has bindings in several. */
  public FixTemplates fixesAt(List<String> site) {
    return this == OPENCL && !site.isEmpty() && JVM_FRAME.matcher(site.getFirst()).matches()
        ? OPENCL_FROM_JAVA
        : fixes;
  }
}
