package dev.weir.run.rank;

import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.regex.Pattern;
import java.util.stream.IntStream;

/** The end of what a rank has written on both its streams. Any thread may use it. */
final class OutputTail {
  static final int BYTES = 4096;

  private static final int LINES = 10;
  private static final int LINE_CHARS = 300;
  private static final int MAX_EXCEPTIONS_SHOWN = 3;

  private static final Pattern UNCAUGHT =
      Pattern.compile("Exception in thread .*|(\\[rank[0-9]+]: )?[\\w.]+(Error|Exception): .*");

  private byte[] kept = {};

  /**
   * A line for each of the first few ranks, other than the failed one, that printed an exception.
   */
  static List<String> describeExceptions(List<OutputTail> tails, int failedRank) {
    return IntStream.range(0, tails.size())
        .filter(rank -> rank != failedRank)
        .boxed()
        .flatMap(
            rank ->
                tails.get(rank).uncaught().stream()
                    .map(
                        line ->
                            "rank %s had printed an exception, which may be the cause: %s"
                                .formatted(rank, line)))
        .limit(MAX_EXCEPTIONS_SHOWN)
        .toList();
  }

  synchronized void add(byte[] lines) {
    byte[] both = Arrays.copyOf(kept, kept.length + lines.length);
    System.arraycopy(lines, 0, both, kept.length, lines.length);
    kept = Arrays.copyOfRange(both, Math.max(0, both.length - BYTES), both.length);
  }

  /** The last few lines. */
  List<String> lines() {
    List<String> all = all();
    return all.subList(Math.max(0, all.size() - LINES), all.size());
  }

  /** The last line that reports an exception which Java or Python did not catch. */
  Optional<String> uncaught() {
    return all().reversed().stream().filter(UNCAUGHT.asMatchPredicate()).findFirst();
  }

  /** All the lines that are kept, without their rank tags. */
  private synchronized List<String> all() {
    return new String(kept, StandardCharsets.UTF_8)
        .lines()
        .map(line -> line.replaceFirst("^\\[rank [0-9]+] ", "").replace("\t", "  "))
        .map(line -> line.length() <= LINE_CHARS ? line : line.substring(0, LINE_CHARS) + "...")
        .toList();
  }
}
