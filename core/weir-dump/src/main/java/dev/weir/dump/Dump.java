package dev.weir.dump;

import dev.weir.dump.writer.Dumper;
import dev.weir.dump.writer.ProcessDump;
import dev.weir.tensor.Layout;
import dev.weir.tensor.Tensor;
import java.io.IOException;
import java.nio.file.Path;

/**
 * Counts a program's steps, and saves the tensors of the selected steps for {@code weir diff}.
 *
 * {@snippet :
 * Dump dump = Dump.current();            // what `weir run --dump 1,2` asks for
 * dump.put("learning_rate", 0.1);
 * for (Batch batch : batches) {
 *   compute.launch(FORWARD, grid, x, y);
 *   compute.dump("y", y);                // does nothing unless this step is dumped
 *   dump.endStep();
 * }
 * }
 *
 * <p>A dump is thread-safe. A name that is used again in a step becomes {@code name#2}, and so on.
 * When the disk is full or the size limit is reached, it stops, logs a warning to the {@code
 * dev.weir.dump} logger, and throws nothing.
 */
public sealed interface Dump extends AutoCloseable permits Dumper {
  /**
   * The process-wide dump, which devices use unless they are configured with another. It saves
   * nothing unless {@code weir run --dump} started the process, and is closed when the JVM shuts
   * down.
   */
  static Dump current() {
    return ProcessDump.get();
  }

  /**
   * Starts a dump in a folder, which is created if necessary. The ranks of one job may share it.
   *
   * @throws IOException if the folder holds an earlier run, which is never overwritten
   */
  static Dump open(Path folder, DumpOptions options) throws IOException {
    return Dumper.open(folder, options.settings);
  }

  /** The step that the program is in, counted from 1. */
  int step();

  /** Whether the current step is being saved. */
  boolean isDumping();

  /**
   * Ends this step and begins the next. It does not wait: the step is marked as finished once the
   * streams have delivered its tensors.
   */
  void endStep();

  /**
   * Adds an item to {@code dump_info.json}, which is written when the first step ends.
   *
   * @param value a string, number or boolean, or a list or map of such
   * @throws IllegalStateException if the key has been set, or the first step is over
   */
  void put(String key, Object value);

  /** Saves a host tensor. The tensor has been read by the time this returns. */
  void add(String name, Tensor tensor);

  /** Saves this rank's shard of a host tensor that is distributed over a mesh. */
  void add(String name, Tensor tensor, Layout layout);

  /** Saves a table with a row for each integer key. Tables are compared by key, not by position. */
  void addTable(String name, Tensor keys, Tensor rows);

  /** Saves this rank's shard of a table. */
  void addTable(String name, Tensor keys, Tensor rows, Layout layout);

  /** Ends the current step, and saves nothing more. Closing again has no effect. */
  @Override
  void close();
}
