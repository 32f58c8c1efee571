package dev.sluice.transport.stdio.client.internal.process;

import dev.sluice.transport.stdio.client.UnexpectedExit;
import dev.sluice.transport.stdio.client.UnexpectedExitException;

/** Makes the exception for an exit, with a message that begins with the subject, such as "The subprocess". */
public interface ExitMessage {

    UnexpectedExitException about(String subject, UnexpectedExit exit);
}
