#nullable enable
using System;
using System.Runtime.InteropServices;
using Unity.Burst;

namespace Bandolier
{
    /// <summary>Turns the native library's statuses into results and exceptions.</summary>
    internal static class Status
    {
        /// <summary>True for success, and false for a miss such as a stale handle. Anything else throws.</summary>
        internal static bool Succeeded(int status)
        {
            if (IsError(status))
            {
                Fail(status);
            }
            return status == Native.BANDOLIER_OK;
        }

        /// <summary>Whether <see cref="Succeeded"/> would throw.</summary>
        internal static bool IsError(int status) => status > Native.BANDOLIER_NO_TIMER;

        private static void Fail(int status)
        {
            ThrowWithMessage(status);
            throw new InvalidOperationException("A call to bandolier has failed. Run it without Burst to see why.");
        }

        [BurstDiscard]
        private static unsafe void ThrowWithMessage(int status)
        {
            string message = Marshal.PtrToStringAnsi((IntPtr)Native.bandolier_status_message(status));
            throw status switch
            {
                Native.BANDOLIER_OUT_OF_MEMORY => new InsufficientMemoryException(message),
                Native.BANDOLIER_NOT_OPEN => new ObjectDisposedException("View"),
                Native.BANDOLIER_BAD_PREWARM or Native.BANDOLIER_BAD_GROWTH or Native.BANDOLIER_BAD_PERIOD
                    or Native.BANDOLIER_BAD_TIME_SCALE or Native.BANDOLIER_BAD_FRAME_RATE or Native.BANDOLIER_NO_MAX_LIVE =>
                    new ArgumentException(message),
                _ => new InvalidOperationException(message),
            };
        }
    }
}
