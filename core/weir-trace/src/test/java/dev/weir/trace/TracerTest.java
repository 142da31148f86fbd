package dev.weir.trace;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReference;
import java.util.logging.Logger;
import org.junit.jupiter.api.Test;

class TracerTest {
  private static final TraceEvent STREAM_SYNC = new TraceEvent.StreamSync("s", Origin.NONE);
  private static final TraceEvent EVENT_SYNC = new TraceEvent.EventSync("e", Origin.NONE);
  private static final TraceEvent MODEL = new TraceEvent.ModelCreate("m", Origin.NONE);

  private final Tracer tracer = new Tracer();
  private final List<TraceEvent> seen = new ArrayList<>();

  @Test
  void aListenerGetsOnlyItsTypeOrFamily() {
    var models = new ArrayList<String>();
    tracer.subscribe("syncs", TraceEvent.Sync.class, seen::add);
    tracer.subscribe("models", TraceEvent.ModelCreate.class, event -> models.add(event.model()));

    List.of(STREAM_SYNC, MODEL, EVENT_SYNC).forEach(tracer::emit);

    assertThat(seen).containsExactly(STREAM_SYNC, EVENT_SYNC);
    assertThat(models).containsExactly("m");
  }

  @Test
  void closingTwiceIsHarmlessAndKeepsAListenerOfTheSameName() {
    Subscription first = tracer.subscribe("same", TraceEvent.class, seen::add);
    Subscription second = tracer.subscribe("same", TraceEvent.class, seen::add);
    first.close();
    first.close();
    tracer.emit(MODEL);
    assertThat(seen).containsExactly(MODEL);

    second.close();
    assertThat(tracer.isActive()).isFalse();
  }

  @Test
  void aListenerThatThrowsIsLoggedByNameAndHarmsNobody() {
    var logged = new ArrayList<String>();
    Logger logger = Logger.getLogger("dev.weir.trace");
    logger.setFilter(record -> !logged.add(record.getMessage()));
    try {
      tracer.subscribe(
          "fragile",
          TraceEvent.class,
          _ -> {
            throw new AssertionError("an Error, not just an Exception");
          });
      tracer.subscribe("steady", TraceEvent.class, seen::add);
      for (int i = 0; i < 100; i++) {
        tracer.emit(MODEL);
      }
    } finally {
      logger.setFilter(null);
    }

    assertThat(seen).hasSize(100);
    assertThat(logged).hasSize(7).allMatch(message -> message.contains("`fragile`"));
  }

  @Test
  void whatAListenerEmitsComesAfterTheCurrentEventForEveryone() {
    tracer.subscribe("echo", TraceEvent.ModelCreate.class, _ -> tracer.emit(STREAM_SYNC));
    tracer.subscribe("all", TraceEvent.class, seen::add);

    tracer.emit(MODEL);

    assertThat(seen).containsExactly(MODEL, STREAM_SYNC);
  }

  @Test
  void aListenerCanEndALaterOneInTheMiddleOfAnEvent() {
    var later = new AtomicReference<Subscription>();
    tracer.subscribe("first", TraceEvent.class, _ -> later.get().close());
    later.set(tracer.subscribe("later", TraceEvent.class, seen::add));

    tracer.emit(MODEL);

    assertThat(seen).isEmpty();
  }

  @Test
  void manyThreadsSubscribeAndEmitWithoutLossAndNoListenerRunsAfterItsClose() {
    var lateCalls = new AtomicInteger();
    tracer.subscribe("all", TraceEvent.class, seen::add);
    try (var threads = Executors.newFixedThreadPool(8)) {
      for (int i = 0; i < 8_000; i++) {
        threads.execute(
            () -> {
              var closed = new AtomicBoolean();
              try (var _ =
                  tracer.subscribe(
                      "brief", TraceEvent.class, _ -> lateCalls.addAndGet(closed.get() ? 1 : 0))) {
                tracer.emit(MODEL);
              }
              closed.set(true);
            });
      }
    }

    assertThat(seen).hasSize(8_000);
    assertThat(lateCalls).hasValue(0);
  }
}
