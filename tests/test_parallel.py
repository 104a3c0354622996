import pytest

from bpe_studio.parallel import in_order


@pytest.mark.parametrize("threads", [1, 2, 5])
def test_results_come_in_order_and_few_items_are_read_ahead(threads):
    read = []

    def items():
        for number in range(100):
            read.append(number)
            yield number

    for number, result in enumerate(in_order(str, items(), threads)):
        assert result == str(number)
        assert read[-1] - number <= 2 * threads
    assert number == 99
