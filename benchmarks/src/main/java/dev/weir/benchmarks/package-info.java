/**
 * The measurements behind {@code docs/reference/performance.md}. {@code scripts/bench} runs them.
 */
@NullMarked
package dev.weir.benchmarks;

import org.jspecify.annotations.NullMarked;
