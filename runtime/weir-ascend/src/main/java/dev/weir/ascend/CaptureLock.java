package dev.weir.ascend;

import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.ReadWriteLock;
import java.util.concurrent.locks.ReentrantReadWriteLock;
import java.util.function.LongSupplier;

/** Excludes queries during a capture on the same device, which ACL forbids. */
final class CaptureLock {
  /** One lock for each device, since all its openings share one context. */
  private static final Map<Integer, CaptureLock> BY_DEVICE = new ConcurrentHashMap<>();

  private final ReadWriteLock lock = new ReentrantReadWriteLock();

  private CaptureLock() {}

  static CaptureLock of(int device) {
    return BY_DEVICE.computeIfAbsent(device, _ -> new CaptureLock());
  }

  long query(LongSupplier query) {
    return withLock(lock.readLock(), query);
  }

  long capture(LongSupplier capture) {
    return withLock(lock.writeLock(), capture);
  }

  private static long withLock(Lock lock, LongSupplier code) {
    lock.lock();
    try {
      return code.getAsLong();
    } finally {
      lock.unlock();
    }
  }
}
