package dev.weir.intercept.torch;

import dev.weir.intercept.Attachment;
import dev.weir.intercept.Hook;
import dev.weir.intercept.HookFiles;
import dev.weir.intercept.ShakeSupport;
import dev.weir.schedule.SchedulePlan;
import dev.weir.trace.producer.TraceProducer;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Loads the Python package of {@code hooks/torch}, which traces and dumps PyTorch programs. */
public final class TorchHook implements Hook {
  /**
   * How the package is to work.
   *
   * @param tracesOperators false to leave PyTorch's operators alone, and only make dumps
   * @param checkNumerics whether to look for the first operator that makes a NaN or an infinity
   * @param checkPrecision whether to compare operators with a float64 reference
   */
  public record TorchOptions(
      boolean tracesOperators, boolean checkNumerics, boolean checkPrecision) {}

  private final HookFiles files;
  private final TorchOptions options;

  /** Takes the package from {@code files}. */
  public TorchHook(HookFiles files, TorchOptions options) {
    this.files = files;
    this.options = options;
  }

  @Override
  public Attachment attach(@Nullable SchedulePlan plan) {
    return new TorchAttachment(files, options.tracesOperators());
  }

  @Override
  public Map<String, String> variables() {
    var variables = new HashMap<String, String>();
    if (options.checkNumerics()) {
      variables.put("WEIR_CHECK_NUMERICS", "1");
    }
    if (options.checkPrecision()) {
      variables.put("WEIR_CHECK_PRECISION", "1");
    }
    return variables;
  }

  @Override
  public Optional<String> requirement() {
    return Optional.of("import torch in a Python 3.10 or later that keeps $PYTHONPATH");
  }

  @Override
  public boolean isTracingOff() {
    return !options.tracesOperators();
  }

  @Override
  public Optional<String> dumpRequirement() {
    return Optional.of("in PyTorch");
  }

  @Override
  public Optional<ShakeSupport> shakeSupport() {
    return Optional.of(
        new ShakeSupport.Unsupported(
            TraceProducer.TORCH, "to shake CUDA PyTorch, add --virtual-gpus N"));
  }
}
