package dev.weir.schedule;

import java.io.FileOutputStream;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/**
 * Records what one process's schedule did, for {@code weir shake} to read afterwards. Each fact is
 * appended as soon as it holds, to a file that all the run's processes share, so a crash loses
 * none.
 */
public final class ScheduleLog {
  /** Something that a schedule did, or could not do. */
  public enum Fact {
    /** It had control of at least one command. */
    HELD,
    /** A command ran that it could not hold back. */
    UNHELD,
    /** It ran the later side of a race before the earlier. */
    REVERSED,
    /** It answered false to a query of unfinished work. */
    REFUSED,
    /** It gave up waiting for a command, and let others overtake it. */
    OVERRAN,
    /**
     * It released held commands because the host was idle, and not because the host waited for
     * them.
     */
    IDLED,
    /** The scheduler was started, whether or not it received a command. */
    STARTED
  }

  /**
   * One fact of one process.
   *
   * @param race its place in the plan's list, for {@link Fact#REVERSED}
   */
  public record Entry(long pid, Fact fact, int race) {}

  private final Path file;
  private final long pid;
  private final Set<Entry> written = new HashSet<>();

  ScheduleLog(Path file, long pid) {
    this.file = file;
    this.pid = pid;
  }

  /** A run's facts, in the order in which they were logged. */
  public static List<Entry> read(Path file) throws IOException {
    var entries = new ArrayList<Entry>();
    for (String line : Files.readAllLines(file)) {
      String[] words = line.split(" ", -1);
      entries.add(
          new Entry(Long.parseLong(words[0]), Fact.valueOf(words[1]), Integer.parseInt(words[2])));
    }
    return entries;
  }

  void note(Fact fact) {
    note(fact, 0);
  }

  void note(Fact fact, int race) {
    if (written.add(new Entry(pid, fact, race))) {
      // A channel would be closed by an interrupt, which the program's thread may have pending.
      try (var out = new FileOutputStream(file.toFile(), true)) {
        out.write((pid + " " + fact + " " + race + "\n").getBytes(StandardCharsets.UTF_8));
      } catch (IOException _) {
        // The missing fact then reads as a process that was not shaken, which is reported.
      }
    }
  }
}
