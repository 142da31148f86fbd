package dev.weir.intercept.virtualgpu;

import dev.weir.intercept.Attachment;
import dev.weir.intercept.HookDiagnostics;
import dev.weir.intercept.RecordedProcess;
import dev.weir.intercept.recording.NativeApi;
import dev.weir.intercept.recording.NativeRecorder;
import dev.weir.intercept.virtualgpu.shake.DeviceRecordDecoder;
import dev.weir.intercept.virtualgpu.shake.JobActivity;
import dev.weir.results.FailureMessages;
import dev.weir.results.check.CheckedTrace;
import dev.weir.schedule.SchedulePlan;
import java.io.IOException;
import java.nio.channels.SocketChannel;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** The virtual GPUs in one run. A process's library connects only if it is being shaken. */
final class VirtualGpuAttachment implements Attachment {
  private static final NativeApi API =
      new NativeApi("the virtual GPU", "weir-virtual-gpu", "WEIR_VIRTUAL_GPU_");

  private final VirtualGpuLibrary library;
  private final NativeRecorder recorder;

  VirtualGpuAttachment(VirtualGpuLibrary library, @Nullable SchedulePlan plan) {
    this.library = library;
    var job = new JobActivity();
    recorder =
        new NativeRecorder(
            API,
            /* callStacks= */ false,
            /* serialized= */ false,
            plan != null,
            (pid, _, gates) ->
                new DeviceRecordDecoder(
                    Objects.requireNonNull(plan), pid, Objects.requireNonNull(gates), job));
  }

  @Override
  public void configure(Map<String, String> environment, Path socket) throws IOException {
    library.preload(environment, socket);
    recorder.configure(environment);
  }

  @Override
  public Optional<RecordedProcess> accept(byte[] firstLine, SocketChannel channel) {
    return recorder.isGated() ? recorder.accept(firstLine, channel) : Optional.empty();
  }

  @Override
  public HookDiagnostics diagnose(List<CheckedTrace> traces, boolean succeeded) {
    List<String> warnings;
    try {
      warnings = DeviceWarnings.of(recorder.collectNotices());
    } catch (IOException failure) {
      warnings =
          List.of(
              "whether the virtual GPUs computed everything is not known: "
                  + FailureMessages.describe(failure));
    }
    return new HookDiagnostics(warnings, List.of());
  }
}
