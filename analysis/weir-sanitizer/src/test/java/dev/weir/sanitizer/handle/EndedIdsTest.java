package dev.weir.sanitizer.handle;

import static org.assertj.core.api.Assertions.assertThat;

import dev.weir.sanitizer.handle.EndedIds.Membership;
import java.util.HashSet;
import java.util.List;
import java.util.SplittableRandom;
import org.junit.jupiter.api.Test;

class EndedIdsTest {
  private final EndedIds ids = new EndedIds();

  @Test
  void itAgreesWithASetWhileItsRunsAreFew() {
    var random = new SplittableRandom(14);
    var added = new HashSet<String>();
    List<String> prefixes = List.of("", "e", "e0", "e00", "#", "18446744073709551");
    for (int i = 0; i < 5_000; i++) {
      String id =
          prefixes.get(random.nextInt(prefixes.size())) + (i % 50 == 0 ? "" : random.nextInt(400));
      assertThat(ids.find(id))
          .as(id)
          .isEqualTo(added.contains(id) ? Membership.YES : Membership.NO);
      ids.add(id);
      added.add(id);
    }
  }

  @Test
  void idsInOrderAreKeptExactlyHoweverMany() {
    for (int i = 1; i <= 200_000; i++) {
      ids.add("e" + i);
    }
    ids.add("f200001");

    assertThat(ids.find("e1")).isEqualTo(Membership.YES);
    assertThat(ids.find("e200000")).isEqualTo(Membership.YES);
    assertThat(ids.find("e200001")).isEqualTo(Membership.NO);
  }

  @Test
  void withTooManyRunsNoEndedIdIsDeniedAndAHigherSerialIsStillNew() {
    for (int i = 1; i <= 70_000; i++) {
      ids.add("e" + 2 * i);
    }

    assertThat(ids.find("e2")).isEqualTo(Membership.MAYBE);
    assertThat(ids.find("e140000")).isEqualTo(Membership.YES);
    assertThat(ids.find("e140001")).isEqualTo(Membership.NO);
  }
}
