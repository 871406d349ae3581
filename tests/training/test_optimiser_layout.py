import torch
from torch import nn
from torch.nn.utils import parameters_to_vector, vector_to_parameters

from genpapers.training.optimiser import Optimiser


class FlatLSTM(nn.LSTM):
    """Gathers its weights into one block on a CPU too, as cuDNN has it on a GPU."""

    def flatten_parameters(self):
        vector_to_parameters(parameters_to_vector(self.parameters()).detach(), self.parameters())


def test_an_lstms_weights_stay_in_one_block_and_learn_the_same():
    plain, flat, inputs = nn.LSTM(4, 6), FlatLSTM(4, 6), torch.randn(5, 2, 4)
    flat.load_state_dict(plain.state_dict())

    def blocks():
        return len({weight.untyped_storage().data_ptr() for weight in flat.parameters()})

    for lstm in (plain, flat):
        optimiser = Optimiser(nn.Sequential(lstm), 0.1, torch.float32)
        lstm(inputs)[0].square().sum().backward()
        optimiser.step(torch.tensor(0.01))
    assert blocks() == 1
    optimiser.restore(optimiser.state())
    assert blocks() == 1
    torch.testing.assert_close(flat.state_dict(), plain.state_dict())
