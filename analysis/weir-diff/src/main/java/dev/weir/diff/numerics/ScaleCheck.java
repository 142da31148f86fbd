package dev.weir.diff.numerics;

import static dev.weir.diff.message.DiffMessages.number;

import org.jspecify.annotations.Nullable;

/** Finds an affine step that is larger than all the values that it quantizes. */
final class ScaleCheck {
  /** Quantizers keep a scale above some minimum, which may erase a block this much smaller. */
  private static final double NEGLIGIBLE = 1e-4;

  /** With two-bit codes, the step may equal the largest value. */
  private static final float MAX_RATIO = 1.02f;

  private float tensorStep;
  private float tensorMagnitude;

  // Of the block with the largest values, among those whose step is too large.
  private float blockStep;
  private float blockMagnitude;

  void addElements(float step, float magnitude) {
    tensorStep = Math.max(tensorStep, step);
    tensorMagnitude = Math.max(tensorMagnitude, magnitude);
  }

  void addBlock(float step, float magnitude) {
    if (step > MAX_RATIO * magnitude && magnitude > blockMagnitude) {
      blockStep = step;
      blockMagnitude = magnitude;
    }
  }

  void merge(ScaleCheck next) {
    addElements(next.tensorStep, next.tensorMagnitude);
    addBlock(next.blockStep, next.blockMagnitude);
  }

  /** What is wrong, or null if every step is plausible. */
  @Nullable String objection() {
    if (blockMagnitude > NEGLIGIBLE * tensorMagnitude) {
      return describe(blockStep, blockMagnitude);
    }
    boolean erasesAll = tensorStep > MAX_RATIO * tensorMagnitude && tensorMagnitude > 0;
    return erasesAll && blockMagnitude == 0 ? describe(tensorStep, tensorMagnitude) : null;
  }

  private static String describe(float step, float magnitude) {
    return "a step of %s is too coarse for values of at most %s, so little is left of them"
        .formatted(number(step), number(magnitude));
  }
}
