package dev.weir.run.shake;

import org.jspecify.annotations.Nullable;

/**
 * Which schedules a {@link ScheduleSearch} tries, and what it compares.
 *
 * @param runs how many schedules; null for eight, or more where there are many races
 * @param firstSeed the seed of the first schedule; the others count up from it
 * @param wantsDumps whether the user asked for dumps, so that having none is worth a warning
 * @param confirmations how often a change must recur; null for the {@link ChangeConfirmer}'s choice
 */
public record SearchOptions(
    @Nullable Integer runs,
    long firstSeed,
    OutputFilter ignored,
    boolean wantsDumps,
    @Nullable Integer confirmations) {}
