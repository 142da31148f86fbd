package dev.weir.intercept;

import dev.weir.results.FailureMessages;
import dev.weir.results.check.CheckedTrace;
import dev.weir.results.check.RankStack;
import java.io.Closeable;
import java.io.IOException;
import java.nio.channels.SocketChannel;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.function.Consumer;

/** Every hook's {@link Attachment} to one run. Each method consults them all, in order. */
public final class AttachedHooks implements Closeable {
  private final List<Attachment> attachments;
  private final Map<String, String> variables;
  private final String requirements;

  AttachedHooks(List<Attachment> attachments, Map<String, String> variables, String requirements) {
    this.attachments = attachments;
    this.variables = variables;
    this.requirements = requirements;
  }

  /**
   * Changes the environment of a process that is about to start. The launcher's own variables,
   * which name the socket and the run directory, must be in it already.
   */
  public void configure(Map<String, String> environment, Path socket) throws IOException {
    environment.putAll(variables);
    for (Attachment attachment : attachments) {
      attachment.configure(environment, socket);
    }
  }

  /** The process that a connection's first line announces, or empty if that line starts a trace. */
  public Optional<RecordedProcess> accept(byte[] firstLine, SocketChannel channel) {
    return attachments.stream()
        .flatMap(attachment -> attachment.accept(firstLine, channel).stream())
        .findFirst();
  }

  /** Asks the processes that are about to be stopped where they are. */
  public void requestStacks(Attachment.SignalSender signals) {
    attachments.forEach(attachment -> attachment.requestStacks(signals));
  }

  /** Where the ranks were when their job failed or was stopped. */
  public List<RankStack> stacks() {
    return attachments.stream().flatMap(attachment -> attachment.stacks().stream()).toList();
  }

  /**
   * Lets the hooks send their own traces, once the program has ended.
   *
   * @param unreadable takes the reason for each that could not be sent
   */
  public void sendFinalTraces(Attachment.TraceConnector launcher, Consumer<String> unreadable) {
    for (Attachment attachment : attachments) {
      try {
        attachment.sendFinalTraces(launcher);
      } catch (IOException failure) {
        unreadable.accept(FailureMessages.describe(failure));
      }
    }
  }

  /**
   * A trace under its process's true rank, with its file moved there if it was stored under
   * another.
   *
   * @param warnings takes the reason if it stays under the wrong one
   */
  public CheckedTrace underTrueRank(CheckedTrace trace, Consumer<String> warnings) {
    try {
      for (Attachment attachment : attachments) {
        OptionalInt rank = attachment.lateRank(trace);
        if (rank.isPresent()) {
          return TraceMover.toRank(trace, rank.getAsInt());
        }
      }
    } catch (IOException failure) {
      warnings.accept(
          trace.file() + " is listed under the wrong rank: " + FailureMessages.describe(failure));
    }
    return trace;
  }

  /** The first reason that a hook knows, or else what a program must do to be traced. */
  public String whyNothingWasSeen(List<CheckedTrace> traces) {
    return attachments.stream()
        .flatMap(attachment -> attachment.whyNothingWasSeen(traces).stream())
        .findFirst()
        .orElse(requirements);
  }

  /** All the hooks' warnings and notes about a run that has ended. */
  public HookDiagnostics diagnose(List<CheckedTrace> traces, boolean succeeded) {
    var warnings = new ArrayList<String>();
    var notes = new ArrayList<String>();
    for (Attachment attachment : attachments) {
      HookDiagnostics diagnostics = attachment.diagnose(traces, succeeded);
      warnings.addAll(diagnostics.warnings());
      notes.addAll(diagnostics.notes());
    }
    return new HookDiagnostics(warnings, notes);
  }

  @Override
  public void close() throws IOException {
    closeFrom(0);
  }

  /** Closes them in reverse, and goes on past failures, as nested resources do. */
  private void closeFrom(int index) throws IOException {
    if (index < attachments.size()) {
      try (var _ = attachments.get(index)) {
        closeFrom(index + 1);
      }
    }
  }
}
