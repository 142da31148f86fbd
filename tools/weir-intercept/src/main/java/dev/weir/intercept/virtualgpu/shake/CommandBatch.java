package dev.weir.intercept.virtualgpu.shake;

import dev.weir.schedule.CommandKey;
import dev.weir.schedule.ScheduledCommand;

/** Consecutive commands of the device that the scheduler treats as one. Compared by identity. */
final class CommandBatch {
  final DeviceCommand.Role role;
  final CommandKey key;

  /** Whether the key's spans are all the memory that it uses. */
  final boolean hasKnownAccesses;

  int unfinishedCommands;
  ScheduledCommand scheduled = ScheduledCommand.DONE;

  CommandBatch(DeviceCommand.Role role, CommandKey key, boolean hasKnownAccesses, int commands) {
    this.role = role;
    this.key = key;
    this.hasKnownAccesses = hasKnownAccesses;
    unfinishedCommands = commands;
  }

  boolean conflictsWith(CommandKey.Span span) {
    return key.spans().stream().anyMatch(span::conflictsWith);
  }
}
