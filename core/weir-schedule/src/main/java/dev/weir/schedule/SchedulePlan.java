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
 * One schedule of {@code weir shake}. The seed and the races found in program order determine all
 * of it, so the same seed gives the same schedule.
 *
 * @param seed 0 for program order. The next seeds reverse one race each, and the rest need no race
 * @param control whether this is a control run. There, when a poll says "not complete", the polled
 *     work runs immediately afterwards. So the program sees the same answer, and no reordering
 * @param slowness usually 1. A larger value keeps the order and changes the timing, which shows
 *     which output is a time measurement. Program order then pauses the host longer at each call,
 *     and any other schedule waits this many times as long for an idle host
 * @param baselineDuration how long the run in program order took, or zero
 * @param logFile the file of the {@link ScheduleLog}
 */
public record SchedulePlan(
    long seed,
    List<Race> races,
    boolean control,
    int slowness,
    Duration baselineDuration,
    Path logFile) {
  /** The most races that a plan can name, since it travels in the environment. */
  public static final int MAX_RACES = 1_000;

  private static final String VARIABLE = "WEIR_SHAKE";

  /** A separate variable, so that a program on an older runtime can still read the rest. */
  private static final String SLOWNESS_VARIABLE = "WEIR_SHAKE_SLOWNESS";

  /** What a schedule does with a command that is ready. */
  public enum Kind {
    /** Runs it before its call returns. */
    ORDER,
    /** Like {@link #ORDER}, but the earlier side of one race runs only when it must. */
    REVERSE,
    /** Runs it only when the host waits for it. */
    LAZY,
    /** Holds it until the host waits for anything, and then runs the newest first. */
    BACKWARD,
    /**
     * Runs it at once on a side stream, and only when the host waits for it on a default stream. It
     * takes the place of {@link #BACKWARD} on a device that has default streams.
     */
    SIDE_STREAMS_FIRST,
    /** Chooses at random how long each is held, and in what order they are released. */
    RANDOM
  }

  /**
   * Two calls with no happens-before order, identified by their {@link CommandKey#key}s.
   *
   * @param stream the key of the earlier call's stream
   * @param earlier the earlier call's key, or {@link #ANY} for all the commands of that stream
   */
  public record Race(int stream, int earlier, int later) {
    /** Matches every command. */
    public static final int ANY = 0;

    boolean startsWith(CommandKey key) {
      return key.stream() == stream && (earlier == ANY || key.keys().contains(earlier));
    }
  }

  /** Copies the list. */
  public SchedulePlan {
    races = List.copyOf(races);
  }

  /** A plan with a slowness of 1. */
  public SchedulePlan(
      long seed, List<Race> races, boolean control, Duration baselineDuration, Path logFile) {
    this(seed, races, control, 1, baselineDuration, logFile);
  }

  /** The plan that {@code weir shake} put in an environment, or null if there is none. */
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

  /**
   * Puts a plan in a program's environment. With null, it removes any plan that the program would
   * have inherited.
   */
  public static void writeTo(@Nullable SchedulePlan plan, Map<String, String> environment) {
    environment.compute(VARIABLE, (_, _) -> plan == null ? null : plan.encode());
    environment.compute(
        SLOWNESS_VARIABLE, (_, _) -> plan == null ? null : Integer.toString(plan.slowness));
  }

  private String encode() {
    String keys =
        races.stream()
            .map(race -> race.stream + " " + race.earlier + " " + race.later)
            .collect(Collectors.joining(" "));
    return seed + "\n" + keys + "\n" + control + "\n" + baselineDuration + "\n" + logFile;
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
