package dev.weir.intercept.opencl;

import static dev.weir.intercept.opencl.ScriptedProcess.BYTES;
import static dev.weir.intercept.opencl.ScriptedProcess.NO_WAITS;
import static org.assertj.core.api.Assertions.assertThat;

import dev.weir.intercept.ring.ExitState;
import dev.weir.intercept.ring.RecordKind;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The events and buffers that JOCL keeps until a transfer is complete. */
class BindingTranslationTest extends TranslationFixture {
  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void theBindingsReferenceIsNoLeakWhetherOrNotItsThreadRunsBeforeTheExit(boolean released) {
    long event = upload(HOST);
    if (released) {
      release(event);
    }
    assertThat(leakedEvents()).isEmpty();
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void theProgramsOwnReferenceIsALeakEitherWay(boolean released) {
    long event = upload(HOST);
    cl.call("clRetainEvent", event);
    if (released) {
      release(event);
    }
    assertThat(leakedEvents()).hasSize(1);
  }

  @Test
  void theBindingsReleaseIsNotOrder() {
    release(upload(HOST));
    free(HOST, BYTES);
    cl.copy(queueB, x, y);
    assertThat(findings()).singleElement().asString().startsWith("error race");
  }

  @Test
  void aNewBufferAtAFreedAddressDoesNotRaceWithTheOldOne() {
    for (int round = 0; round < 3; round++) {
      release(upload(HOST));
      free(HOST, BYTES);
      download(HOST + 8);
    }
    assertThat(findings(ExitState.EXITED)).noneMatch(each -> each.contains("host memory"));
  }

  @Test
  void aBufferThatIsKeptRacesWhateverIsFreedBesideIt() {
    release(upload(HOST));
    free(HOST - BYTES, BYTES);
    free(HOST + BYTES, BYTES);
    download(HOST);
    assertThat(findings()).singleElement().asString().startsWith("error race");
  }

  @Test
  void aNewBufferAcrossFreedBlocksHasItsOwnRaces() {
    release(upload(HOST));
    free(HOST, BYTES);
    free(HOST + 8, 8);
    upload(HOST - BYTES + 12);
    download(HOST + 11);
    assertThat(findings()).singleElement().asString().startsWith("error race");
  }

  private long upload(long address) {
    return cl.enqueueThroughBinding("WriteBuffer", queueA, x, 0, BYTES, address, NO_WAITS);
  }

  private void download(long address) {
    cl.transfer("ReadBuffer", true, queueB, y, 0, BYTES, address, NO_WAITS);
  }

  private void release(long event) {
    cl.record(RecordKind.BINDING_RELEASE, event, 0);
  }

  private void free(long address, long bytes) {
    cl.record(RecordKind.HOST_FREE, address, bytes);
  }

  private List<String> leakedEvents() {
    return findings(ExitState.EXITED).stream().filter(each -> each.contains("event")).toList();
  }
}
