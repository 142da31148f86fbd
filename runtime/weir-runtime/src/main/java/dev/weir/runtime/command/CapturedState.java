package dev.weir.runtime.command;

import java.lang.reflect.Field;
import java.lang.reflect.Modifier;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.CyclicBarrier;
import java.util.concurrent.Exchanger;
import java.util.concurrent.Executor;
import java.util.concurrent.Flow;
import java.util.concurrent.Future;
import java.util.concurrent.Phaser;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicReference;
import java.util.concurrent.locks.Condition;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Searches what a callback's action has captured for something with which to wake a thread. The
 * answer is only evidence, and decides between a warning and an error, never a clean verdict. The
 * search runs none of the program's code, and takes none of its locks.
 */
final class CapturedState {
  /** Enough for a captured request, a field of it, and an element of that. */
  private static final int MAX_DEPTH = 3;

  private static final int MAX_ELEMENTS = 8;
  private static final int MAX_OBJECTS_PER_DEPTH = 256;

  private static final List<Class<?>> WAKING_TYPES =
      List.of(
          Future.class,
          CountDownLatch.class,
          Semaphore.class,
          CyclicBarrier.class,
          Phaser.class,
          Exchanger.class,
          Queue.class,
          Condition.class,
          AtomicBoolean.class,
          Thread.class,
          Executor.class,
          Flow.Subscriber.class,
          Flow.Publisher.class);

  /** Any other container may lock, or delegate to the program's code, when it is iterated. */
  private static final Set<Class<?>> PLAIN_CONTAINERS =
      Set.copyOf(
          List.of(
              ArrayList.class,
              CopyOnWriteArrayList.class,
              HashSet.class,
              HashMap.class,
              LinkedHashMap.class,
              ConcurrentHashMap.class,
              List.of().getClass(),
              List.of(0).getClass()));

  private static final ClassValue<List<Field>> FIELDS =
      new ClassValue<>() {
        @Override
        protected List<Field> computeValue(Class<?> type) {
          try {
            return Stream.<Class<?>>iterate(type, CapturedState::isOfProgram, Class::getSuperclass)
                .flatMap(each -> Arrays.stream(each.getDeclaredFields()))
                .filter(field -> !Modifier.isStatic(field.getModifiers()))
                .filter(field -> !field.getType().isPrimitive())
                .toList();
          } catch (LinkageError _) {
            // A field may have the type of an optional dependency that is absent.
            return List.of();
          }
        }
      };

  private CapturedState() {}

  static boolean canWakeThread(Runnable action) {
    List<Object> objects = List.of(action);
    for (int depth = 0; depth < MAX_DEPTH; depth++) {
      // A field's declared type is known even in a module that does not let its value be read.
      if (objects.stream().anyMatch(object -> isWaking(object) || hasWakingField(object))) {
        return true;
      }
      objects =
          objects.stream()
              .flatMap(object -> referencesOf(object).stream())
              .limit(MAX_OBJECTS_PER_DEPTH)
              .toList();
    }
    return objects.stream().anyMatch(CapturedState::isWaking);
  }

  /** A bare {@code Object} is of no use but as a monitor. */
  private static boolean isWaking(Object object) {
    return object.getClass() == Object.class || isWakingType(object.getClass());
  }

  private static boolean hasWakingField(Object object) {
    return FIELDS.get(object.getClass()).stream().anyMatch(field -> isWakingType(field.getType()));
  }

  private static boolean isWakingType(Class<?> type) {
    return WAKING_TYPES.stream().anyMatch(waking -> waking.isAssignableFrom(type));
  }

  private static List<Object> referencesOf(Object object) {
    boolean isPlain = PLAIN_CONTAINERS.contains(object.getClass());
    Stream<?> references =
        switch (object) {
          case Object[] array -> Arrays.stream(array).limit(MAX_ELEMENTS);
          case Collection<?> elements when isPlain -> elements.stream().limit(MAX_ELEMENTS);
          case Map<?, ?> map when isPlain -> map.values().stream().limit(MAX_ELEMENTS);
          case AtomicReference<?> reference -> Stream.ofNullable(reference.get());
          default ->
              FIELDS.get(object.getClass()).stream()
                  .flatMap(field -> Stream.ofNullable(read(field, object)));
        };
    try {
      return references.filter(Objects::nonNull).map(Object.class::cast).toList();
    } catch (RuntimeException _) {
      // A container that another thread is changing may throw anything.
      return List.of();
    }
  }

  private static @Nullable Object read(Field field, Object object) {
    try {
      return field.trySetAccessible() ? field.get(object) : null;
    } catch (IllegalAccessException _) {
      return null;
    }
  }

  /** The JDK's loggers and the runtime's buffers hold locks and queues that wake nobody. */
  private static boolean isOfProgram(Class<?> type) {
    ClassLoader loader = type.getClassLoader();
    boolean isOfRuntime =
        type.getName().startsWith("dev.weir.")
            && type.getProtectionDomain().equals(CapturedState.class.getProtectionDomain());
    return loader != null && !loader.equals(ClassLoader.getPlatformClassLoader()) && !isOfRuntime;
  }
}
