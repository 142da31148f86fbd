package dev.weir.run.shake;

import dev.weir.schedule.SchedulePlan;
import java.util.List;

/**
 * Describes one run of a shake.
 *
 * @param seed selects the schedule; 0 is program order
 * @param races the races that seeds refer to
 * @param control whether polls get the schedule's answers while the work is in fact done
 * @param slowness by how much the schedule's delays are stretched
 * @param folderName the name of its run directory
 */
public record TrialRequest(
    long seed, List<SchedulePlan.Race> races, boolean control, int slowness, String folderName) {}
