import asyncio
import gc

import pytest

from towerforge.rpc.tasks import Tasks

pytestmark = pytest.mark.unit


async def test_a_task_that_fails_as_it_is_cancelled_is_not_logged():
    async def fail_when_cancelled():
        try:
            await asyncio.Event().wait()
        finally:
            raise ValueError("the target is damaged")

    logged = []
    asyncio.get_running_loop().set_exception_handler(lambda _, context: logged.append(context))
    with Tasks() as tasks:
        task = tasks.start(fail_when_cancelled())
        await asyncio.sleep(0)
    await asyncio.wait([task])
    del task, tasks
    await asyncio.sleep(0)
    gc.collect()
    assert logged == []
