package dev.weir.ascend;

import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.ReadWriteLock;
import java.util.concurrent.locks.ReentrantReadWriteLock;
import java.util.function.LongSupplier;

/** Keeps queries and captures apart on one device, since ACL forbids any query during a capture. */
final class CaptureLock {
  /** All openings of a device share its context. */
  private static final Map<Integer, CaptureLock> BY_DEVICE = new ConcurrentHashMap<>();

  private final ReadWriteLock lock = new ReentrantReadWriteLock();

  private CaptureLock() {}

  static CaptureLock of(int device) {
    return BY_DEVICE.computeIfAbsent(device, _ -> new CaptureLock());
  }

  long query(LongSupplier question) {
    return holding(lock.readLock(), question);
  }

  long capture(LongSupplier capture) {
    return holding(lock.writeLock(), capture);
  }

  private static long holding(Lock held, LongSupplier code) {
    held.lock();
    try {
      return code.getAsLong();
    } finally {
      held.unlock();
    }
  }
}
