package dev.weir.schedule;

import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * One schedule of {@code weir shake}. The seed and the races that program order showed decide all
 * of it, so the same seed is the same schedule.
 *
 * @param seed 0 for program order; then one for each race; then those that need no race
 * @param control a poll that fails is followed at once by its work, so that only its answer can
 *     matter
 * @param slowness 1 as a rule. With more the order is the same and time is not, which shows what is
 *     a timing: program order holds the host longer at each call, and any other schedule waits this
 *     many times as long for a quiet host
 * @param usual how long program order took, or zero
 * @param journal where each process says what it did
 */
public record SchedulePlan(
    long seed, List<Race> races, boolean control, int slowness, Duration usual, Path journal) {
  /** The most races that a plan can name, since it travels in the environment. */
  public static final int MAX_RACES = 1_000;

  private static final String VARIABLE = "WEIR_SHAKE";

  /** It stands apart, so that a program on an older runtime can still read the rest. */
  private static final String SLOWNESS_VARIABLE = "WEIR_SHAKE_SLOWNESS";

  /** What a schedule does with a command that is ready. */
  public enum Kind {
    /** Runs it before its call returns. */
    ORDER,
    /** The same, but the earlier side of one race runs only when it must. */
    REVERSE,
    /** Runs it only when the host waits for it. */
    LAZY,
    /** Holds it until the host waits for anything, and then runs the newest first. */
    BACKWARD,
    /** Draws how long each is held, and in what order they then go. */
    RANDOM
  }

  /**
   * Two calls that nothing orders, by their {@link CommandKey#key}s.
   *
   * @param stream the earlier one's
   * @param earlier {@link #ANY} where it stands for all the commands of that stream
   */
  public record Race(int stream, int earlier, int later) {
    /** Matches every command. */
    public static final int ANY = 0;

    boolean startsWith(CommandKey tag) {
      return tag.stream() == stream && (earlier == ANY || tag.keys().contains(earlier));
    }
  }

  /** Copies the list. */
  public SchedulePlan {
    races = List.copyOf(races);
  }

  /** One at the usual speed. */
  public SchedulePlan(long seed, List<Race> races, boolean control, Duration usual, Path journal) {
    this(seed, races, control, 1, usual, journal);
  }

  /** The plan that {@code weir shake} gave this process, if it did. */
  public static @Nullable SchedulePlan from(Map<String, String> environment) {
    String[] lines = environment.getOrDefault(VARIABLE, "").split("\n", 5);
    if (lines.length < 5) {
      return null;
    }
    var races = new ArrayList<Race>();
    int[] keys =
        Pattern.compile(" ")
            .splitAsStream(lines[1])
            .filter(word -> !word.isEmpty())
            .mapToInt(Integer::parseInt)
            .toArray();
    for (int i = 0; i + 2 < keys.length; i += 3) {
      races.add(new Race(keys[i], keys[i + 1], keys[i + 2]));
    }
    return new SchedulePlan(
        Long.parseLong(lines[0]),
        races,
        Boolean.parseBoolean(lines[2]),
        Integer.parseInt(environment.getOrDefault(SLOWNESS_VARIABLE, "1")),
        Duration.parse(lines[3]),
        Path.of(lines[4]));
  }

  /** Gives a program this plan, or with null, none, whatever it would have inherited. */
  public static void handOver(@Nullable SchedulePlan plan, Map<String, String> environment) {
    environment.compute(VARIABLE, (_, _) -> plan == null ? null : plan.encode());
    environment.compute(
        SLOWNESS_VARIABLE, (_, _) -> plan == null ? null : Integer.toString(plan.slowness));
  }

  private String encode() {
    String keys =
        races.stream()
            .map(race -> race.stream + " " + race.earlier + " " + race.later)
            .collect(Collectors.joining(" "));
    return seed + "\n" + keys + "\n" + control + "\n" + usual + "\n" + journal;
  }

  /** What its seed stands for. */
  public Kind kind() {
    long past = seed - races.size();
    if (past <= 0) {
      return seed == 0 ? Kind.ORDER : Kind.REVERSE;
    }
    return past == 1 ? Kind.LAZY : past == 2 ? Kind.BACKWARD : Kind.RANDOM;
  }
}
