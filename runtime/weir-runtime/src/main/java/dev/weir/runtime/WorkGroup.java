package dev.weir.runtime;

import dev.weir.tensor.DataType;

/**
 * One group of a launch, as a CPU kernel sees it: a box of work-items, and the launch's arguments.
 * It is valid only during the call that receives it.
 *
 * <p>The body loops over the group's items itself, on one thread. So a barrier on a GPU corresponds
 * to the end of one loop and the start of the next. Groups run concurrently and in any order.
 */
public interface WorkGroup {
  /** The group's first item along an axis. */
  long from(int axis);

  /** One past the group's last item along an axis. */
  long to(int axis);

  /** The group's own number along an axis. */
  long index(int axis);

  /** The whole launch's grid. */
  Grid grid();

  /**
   * A buffer argument. The view covers only the slice that was passed, and is read-only if the
   * parameter is.
   */
  View buffer(String parameter);

  /**
   * The group's local memory. Write it before you read it, since on other devices it starts
   * undefined. Here it starts as zeros, or under kernel check as the byte 0xFF.
   */
  View local(DataType type);

  /** An int32 argument. */
  int getInt(String parameter);

  /** An int64 argument. */
  long getLong(String parameter);

  /** A float32, float16 or bfloat16 argument. */
  float getFloat(String parameter);

  /** A float64 argument. */
  double getDouble(String parameter);
}
