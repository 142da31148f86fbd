package dev.weir.base.testing;

import static java.util.stream.Collectors.joining;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.stream.IntStream;

/** Builds the trace of one rank, whose calls are on a group of all the ranks. */
public final class SampleRank {
  private final StringBuilder lines = new StringBuilder();
  private int calls;
  private int collectives;

  /** Starts the trace of one of {@code size} ranks, in a group named {@code default}. */
  public SampleRank(int rank, int size) {
    this(rank, size, "default");
  }

  /** The same, with a name for the group, which must need no escapes in JSON. */
  public SampleRank(int rank, int size, String groupName) {
    add("'op':'trace','version':1,'source':'weir-torch','rank':%s,'pid':%s", rank, 100 + rank);
    add(
        "'op':'group_join','group':'0','name':'%s','backend':'gloo','rank':%s,'members':[%s]",
        groupName, rank, IntStream.range(0, size).mapToObj(String::valueOf).collect(joining(",")));
  }

  /** Enters an all-reduce of some {@code float32} values, at a line of {@code train.py}. */
  public SampleRank allReduce(String reduction, int elements, int line) {
    String tensors = "[{'dtype':'float32','shape':[%s]}]".formatted(elements);
    return enter(
        "'kind':'all-reduce','name':'all_reduce','seq':%s,'reduce':'%s','inputs':%s,'outputs':%s"
            .formatted(++collectives, reduction, tensors, tensors),
        line);
  }

  /** Enters a barrier. */
  public SampleRank barrier(int line) {
    return enter("'kind':'barrier','name':'barrier','seq':" + ++collectives, line);
  }

  /** Enters a receive. */
  public SampleRank receive(int source, int line) {
    return enter("'kind':'receive','name':'recv','peer':" + source, line);
  }

  /** Ends the trace of a process that was killed while it waited for its last call. */
  public String stall() {
    add("'op':'stall','threads':[{'thread':'MainThread','waits':[%s]}]", calls);
    return lines.toString();
  }

  /** Ends the trace of a process that exited normally. */
  public String exit() {
    add("'op':'group_leave','group':'0','kind':'exit'");
    return lines + SampleTraces.EXIT;
  }

  /** Stores each rank's trace in a folder, as {@code r0.jsonl} and so on. */
  public static Path store(Path folder, String... traces) throws IOException {
    Files.createDirectories(folder);
    for (int rank = 0; rank < traces.length; rank++) {
      Files.writeString(folder.resolve("r" + rank + ".jsonl"), traces[rank]);
    }
    return folder;
  }

  private SampleRank enter(String fields, int line) {
    add(
        "'op':'collective_enter','call':%s,'group':'0',%s,'site':['train.py:%s']",
        ++calls, fields, line);
    return this;
  }

  @SuppressWarnings("AnnotateFormatMethod") // The annotation is not on the tests' class path.
  private void add(String fields, Object... values) {
    lines.append('{').append(fields.formatted(values).replace('\'', '"')).append("}\n");
  }
}
