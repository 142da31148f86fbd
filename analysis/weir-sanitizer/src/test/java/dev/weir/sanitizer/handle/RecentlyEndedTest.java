package dev.weir.sanitizer.handle;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.LinkedHashMap;
import java.util.SplittableRandom;
import java.util.function.IntFunction;
import org.junit.jupiter.api.Test;

class RecentlyEndedTest {
  @Test
  void agreesWithALinkedHashMap() {
    assertAgreement(number -> "b" + number);
  }

  @Test
  void agreesWithALinkedHashMapWhenEveryIdHasTheSameHashCode() {
    assertAgreement(
        number -> Integer.toBinaryString(number | 512).replace("0", "Aa").replace("1", "BB"));
  }

  private static void assertAgreement(IntFunction<String> ids) {
    var random = new SplittableRandom(1);
    var expected = new LinkedHashMap<String, TrackedModel>();
    var ended = new RecentlyEnded<TrackedModel>();
    for (int i = 0; i < 5_000; i++) {
      String id = ids.apply(random.nextInt(512));
      assertThat(ended.get(id)).isSameAs(expected.remove(id));
      ended.remove(id);
      if (random.nextInt(4) > 0) {
        var handle = new TrackedModel(id, new CurrentEvent());
        expected.put(id, handle);
        ended.add(handle);
      }
      if (expected.size() > 200) {
        assertThat(ended.removeOldest()).isSameAs(expected.pollFirstEntry().getValue());
      }
      assertThat(ended.size()).isEqualTo(expected.size());
    }
  }
}
