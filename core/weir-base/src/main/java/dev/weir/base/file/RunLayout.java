package dev.weir.base.file;

import java.nio.file.Path;
import java.util.OptionalInt;
import java.util.regex.Pattern;

/** The names in a run directory; see {@code docs/reference/formats/run.md}. */
public final class RunLayout {
  /** The version of the run format. */
  public static final int VERSION = 1;

  /** The file that records what was run, and how it ended. */
  public static final String RUN_INFO = "run.json";

  /** The file that holds the findings. */
  public static final String FINDINGS = "findings.json";

  /** The HTML report. */
  public static final String PAGE = "report.html";

  /** The file in which a rank of a shared run records how it ended. */
  public static final String RANK_INFO = "rank.json";

  /** The folder through which ranks exchange values. */
  public static final String RENDEZVOUS = ".exchange";

  /**
   * A regular expression for each file that Weir writes beside the dumps. A diff of two runs treats
   * any other file as one that could hold tensors.
   */
  public static final String OWN_FILE =
      String.join(
          "|",
          Pattern.quote(RUN_INFO),
          Pattern.quote(FINDINGS),
          Pattern.quote(PAGE),
          Pattern.quote(RANK_INFO),
          "std(out|err)\\.log",
          "(process|unreachable)-[0-9]+\\.jsonl(\\.gz)?");

  private static final String RANK = "rank";

  /** A regular expression for the name of a rank's folder. Its one group is the rank. */
  public static final String RANK_FOLDER = RANK + "([0-9]{1,9})";

  private RunLayout() {}

  /** The folder that holds one rank's traces, logs and dumps. */
  public static Path rankFolder(Path run, int rank) {
    return run.resolve(RANK + rank);
  }

  /** The rank that a folder belongs to, or empty if it is not named like a rank's folder. */
  public static OptionalInt rankOf(Path folder) {
    String name = String.valueOf(folder.getFileName());
    return name.matches(RANK_FOLDER)
        ? OptionalInt.of(Integer.parseInt(name.substring(RANK.length())))
        : OptionalInt.empty();
  }
}
