/** The measurements behind {@code docs/performance.md}. {@code scripts/bench} runs them. */
@NullMarked
package dev.weir.benchmarks;

import org.jspecify.annotations.NullMarked;
